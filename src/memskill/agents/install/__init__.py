"""Wiring memskill into each client's own files, checking that wiring, and taking it out again."""
