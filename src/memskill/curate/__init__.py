"""Keeping a vault in good order: lint, consolidate, ingest, upgrade and the link graph."""
