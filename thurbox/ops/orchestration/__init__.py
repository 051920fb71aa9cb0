"""Prompts, waits, mail, tasks and schedules."""
