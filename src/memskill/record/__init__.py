"""Writing to a vault. Every writer goes through `change.Writer`."""
