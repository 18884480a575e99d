"""Making a vault ready, its settings and its status."""
