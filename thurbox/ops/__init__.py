"""Every action, written once for the dashboard, the CLI and MCP."""
