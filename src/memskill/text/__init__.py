"""What can be told from text alone: sentences, terms, dates, secrets, and whether two texts agree."""
