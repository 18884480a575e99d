"""Tying entries to a project's files, and telling when those have changed."""
