"""`thurbox --demo`: the dashboard on made-up projects and scripted agents, in a scratch home."""
