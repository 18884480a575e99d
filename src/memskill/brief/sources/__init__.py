"""Where news comes from: git, GitHub, Jira and Linear."""
