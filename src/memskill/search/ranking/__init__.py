"""How the default engine scores entries and turns."""
