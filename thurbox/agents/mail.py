"""The mail commands, which every agent may run unasked."""

MAIL_COMMANDS = tuple(f"thurbox-cli message {verb}" for verb in ("send", "inbox", "reply"))

# A JSON string that holds one mail command and nothing that a shell would run, expand or redirect.
# It reads the same to `grep -E` and to JavaScript.
_BARE = r"[A-Za-z0-9_ ./:=,@%+-]"
_SINGLE_QUOTED = r"""'([^'"\\]|\\["\\nt])*'"""
_DOUBLE_QUOTED = r'\\"([^"\\$`]|\\[nt]|\\\\\\")*\\"'
QUOTED_JSON = f"{_SINGLE_QUOTED}|{_DOUBLE_QUOTED}"
MAIL_ONLY_JSON = f'"({"|".join(MAIL_COMMANDS)})( ({_BARE}|{QUOTED_JSON})*)?"'
