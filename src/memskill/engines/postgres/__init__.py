"""The engine that keeps a team's index in PostgreSQL."""
