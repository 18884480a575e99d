"""Exchanging history with a remote, and merging by entry."""
