"""Text to entries and back. Nothing here touches the disk."""
