"""The demonstration: drawn hand phantoms, and a tiny model that knows only them."""

from pathlib import Path

MODEL = Path(__file__).with_name("model")
