"""Training the networks that find the joints and read the regions. Both are bundled, and trained models get copies."""
