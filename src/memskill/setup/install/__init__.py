"""Wiring memskill into clients, and taking it out."""
