"""Every public verb, once: authorize, do, and return a typed result.

There is one module for each group of verbs, so that a front end loads only what it calls.
"""
