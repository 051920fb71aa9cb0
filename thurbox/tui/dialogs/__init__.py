"""Dialogs. A command shows one with `ui.ask`, and acts on its answer."""
