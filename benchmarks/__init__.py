"""Measurements of the shipped product on public data. `python3 dev.py bench --help` runs them."""
