"""The DICOM node: images come in by C-STORE, wait on disk, and their results go back out."""
