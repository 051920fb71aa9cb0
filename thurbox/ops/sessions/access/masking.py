"""Hiding secrets in a listing, behind marks that stand for them when the listing comes back."""

import hmac
import re
import secrets
from collections.abc import Callable, Iterable
from typing import Any

from thurbox.errors import UsageError
from thurbox.store.values import get_value, set_value

Entry = dict[str, Any]

_KEY = "mask_key"
_STARS = "*" * 8
_SECRET_WORD = "key|token|secret|pass|pwd|auth|credential|cookie|header|dsn"
_SECRET_NAME = rf"(?=[\w.-]*?(?:{_SECRET_WORD}))[\w.-]*+"
_SECRET_FLAG = re.compile(rf"-{_SECRET_NAME}|-H", re.IGNORECASE)
_HOLDS_SECRET = re.compile(
    rf"""(?<![\w.-]){_SECRET_NAME}["']?\s*[=:]|://[^/\s]*@|\bbearer\s"""
    r"|\b(?:sk|gh[a-z]|github_pat|glpat|xox[a-z])[-_][\w-]{12}"
    r"|(?<![a-z0-9])(?=[a-z]*\d)[a-z0-9]{20}",  # random enough, as in a private address
    re.IGNORECASE,
)


def masked(entry: Entry) -> Entry:
    """Hide every variable's value, and each argument that looks like a secret."""
    key = get_value(_KEY, "")
    return _with_secrets(entry, lambda secret: _mark(key, secret))


def unmasked(entries: Iterable[Entry], stored: Iterable[Entry]) -> list[Entry]:
    """Put the stored secrets back in place of their marks. Call inside a transaction.

    A mark is good in any entry, so a renamed one keeps its secrets.
    """
    if not (key := get_value(_KEY)):
        set_value(_KEY, key := secrets.token_hex())
    known: dict[str, str] = {
        _mark(key, text): text
        for entry in stored
        for text in (*entry.get("env", {}).values(), *entry.get("args", ()))
    }

    def revealed(entry: Entry, text: str) -> str:
        if text not in known and _STARS in text:
            raise UsageError(
                f"{entry['name']}: a hidden value was edited, or has changed since it was listed; "
                "list again, or give the value itself"
            )
        return known.get(text, text)

    def restored(entry: Entry) -> Entry:
        changed = dict(entry)
        if "env" in entry:
            changed["env"] = {name: revealed(entry, text) for name, text in entry["env"].items()}
        if "args" in entry:
            changed["args"] = [revealed(entry, word) for word in entry["args"]]
        return changed

    return list(map(restored, entries))


def _with_secrets(entry: Entry, change: Callable[[str], str]) -> Entry:
    changed = dict(entry)
    if "env" in entry:
        changed["env"] = {name: change(value) for name, value in entry["env"].items()}
    if args := entry.get("args"):
        changed["args"] = [
            change(word) if _SECRET_FLAG.fullmatch(before) or _HOLDS_SECRET.search(word) else word
            for before, word in zip(["", *args], args, strict=False)
        ]
    return changed


def _mark(key: str, secret: str) -> str:
    # Keyed, so that a guess at a short secret cannot be checked against its mark.
    return _STARS + hmac.new(key.encode(), secret.encode(), "sha256").hexdigest()[:8]
