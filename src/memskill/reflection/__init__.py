"""Reflection: the user's own model reads a finished conversation for what should last."""
