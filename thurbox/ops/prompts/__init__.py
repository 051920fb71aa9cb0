"""Prompts and mail: queueing them, delivering them, and waiting for what follows."""
