"""Importing past conversations."""
