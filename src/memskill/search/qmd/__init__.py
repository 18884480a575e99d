"""The engine that searches lessons and experience through QMD."""
