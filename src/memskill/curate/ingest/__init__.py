"""Bringing documents in: as sections to search, and as entries to pick from."""
