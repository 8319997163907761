"""The model folder: manifest, weights and calibration; and the bundled model."""
