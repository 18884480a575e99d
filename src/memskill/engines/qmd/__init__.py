"""The engine that searches with QMD."""
