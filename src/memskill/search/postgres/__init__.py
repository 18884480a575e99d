"""The `postgres` engine: the vectors of a vault, made once and shared through PostgreSQL with pgvector."""
