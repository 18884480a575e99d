"""What a new conversation should know first, and the work that is in progress."""
