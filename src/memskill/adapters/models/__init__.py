"""Local embedders and rerankers."""
