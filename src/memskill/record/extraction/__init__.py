"""Finding what is worth remembering in a conversation, by rule."""
