"""What happens in a conversation with an agent: recalling, recording, and the state between events."""
