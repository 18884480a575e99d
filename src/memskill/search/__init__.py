"""Finding entries: the index, engines, ranking, packs and the loop."""
