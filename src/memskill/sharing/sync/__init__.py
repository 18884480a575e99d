"""Exchanging changes with a git remote."""
