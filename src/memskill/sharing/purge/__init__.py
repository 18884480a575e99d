"""Removing an entry for good."""
