"""The tools whose arguments or results differ from their actions'.

Each parses its arguments, calls one action, and returns what thurbox-cli would print. The other
tools are made by `mcp.from_actions`.
"""
