"""Tasks, schedules, requests to the operator, and the Admin session."""
