"""What happens in a conversation with an agent: recall, capture and cues."""
