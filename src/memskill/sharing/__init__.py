"""What crosses between people and machines: sync, and purging it again."""
