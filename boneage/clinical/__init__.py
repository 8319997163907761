"""From a bone age to a finding: z-score, adult height, the case page, DICOM objects and the DICOM node."""
