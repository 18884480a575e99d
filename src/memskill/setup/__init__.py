"""Making a vault ready, and wiring memskill into clients."""
