"""Finding the entries that are alike, and judging whether they agree."""
