"""Colours, glyphs and wording, shared by every view."""
