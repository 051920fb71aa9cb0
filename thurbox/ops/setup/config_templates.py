"""What a configuration file holds when it is first opened for editing."""

import re

from thurbox.config.atomic import replace_file
from thurbox.ops.core import Core

_HEADING = "# Take the # off a line to use it. A change applies when you save.\n\n"
TEMPLATES = {
    "settings.toml": """\
editor = "code"
trash_days = 14
max_running_tasks = 4
admin = false

[notifications]
bell = false

[keys]
leave = ["ctrl+g", "f12"]
""",
    "agents.toml": """\
default = "mine"

[[agents]]
name = "mine"
command = "my-agent"
args = []
""",
    "hosts.toml": """\
[[hosts]]
name = "devbox"
destination = "me@devbox"

[[clusters]]
name = "work"
context = "prod"
image = "example/agents:1"
""",
}


def file_to_edit(core: Core, name: str) -> str:
    """The path of a configuration file, first written with commented examples if it is missing."""
    path = (core.config.folder / name).resolve()
    if not path.exists():
        # A table's heading stays, or a line below it would not work by itself.
        examples = re.sub(r"(?m)^(?=\w|\[\[)", "# ", TEMPLATES[name])
        replace_file(path, (_HEADING + examples).encode(), 0o600)
    return str(path)
