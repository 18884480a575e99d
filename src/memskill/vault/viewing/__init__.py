"""Reading a vault for a person: pages of entries, versions, diffs, the graph and trends."""
