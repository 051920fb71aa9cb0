"""What a session is given: its access level, role, MCP servers and skills."""
