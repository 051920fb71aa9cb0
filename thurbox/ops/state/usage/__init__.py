"""Tokens and cost, the daily budget, quota, and waiting out a usage limit."""
