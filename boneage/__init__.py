"""Bone age from hand radiographs, and how far the estimate can be trusted."""

__version__ = "0.1.0"
