"""What a session may do: levels, roles, shared checkouts and requests to the operator."""
