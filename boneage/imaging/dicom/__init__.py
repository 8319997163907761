"""DICOM files, in the order of the work: files, header, pixels, geometry, display; reduced is a short cut."""
