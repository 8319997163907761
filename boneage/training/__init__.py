"""Networks, augmentation, folds, the loop, selection and export. The only user of torch."""
