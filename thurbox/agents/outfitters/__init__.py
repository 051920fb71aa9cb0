"""For each adapter, how its CLI is given an access level, a role, MCP servers and skills."""
