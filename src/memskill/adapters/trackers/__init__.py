"""The sources of a brief: git, GitHub, Jira and Linear."""
