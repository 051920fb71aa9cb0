"""Numbered migrations. A released one never changes, so each spells out its own SQL."""
