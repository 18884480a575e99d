"""Entries checked against the files that they are about."""
