"""The dashboard's actions, their default keys, and its themes."""

from collections.abc import Mapping


def check_theme(name: str) -> None:
    pass


def check_keys(keys: Mapping[str, str | list[str]]) -> None:
    pass
