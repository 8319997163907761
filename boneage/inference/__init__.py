"""The Predictor, refusal, and the batch pipeline."""
