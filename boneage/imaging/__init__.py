"""File -> Radiograph, finding the hand, and preprocessing. Training and prediction share all of it."""
