"""Checking and configuring an installation."""
