"""Learning from what the clients have kept."""
