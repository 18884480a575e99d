"""Editing the clients' settings files without changing any other byte."""
