"""Looking at what a vault holds and what happened to it."""
