"""Names that users give to files in thurbox's own folders."""

from thurbox.errors import UsageError

_MAX_BYTES = 200


def check_file_name(name: str, what: str, *, hidden: bool = False) -> str:
    """Return the name if it is a plain one, which cannot leave its folder."""
    is_dotted = name in (".", "..") if hidden else name.startswith(".")
    is_plain = name.isprintable() and not {"/", "\\"} & set(name) and not is_dotted
    if not (is_plain and 0 < len(name.encode()) <= _MAX_BYTES):
        rule = f"1 to {_MAX_BYTES} bytes, with no slash{'' if hidden else ' or leading dot'}"
        raise UsageError(f"{name[:80]!r} cannot name a {what}; use a plain name of {rule}")
    return name
