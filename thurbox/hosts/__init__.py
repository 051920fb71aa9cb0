"""Transports: how to run a program and touch a file on the machine that holds a session."""
