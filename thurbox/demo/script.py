"""The demo's projects, and what each of its agents does. They are written in script.toml."""

import tomllib
from pathlib import Path
from typing import Any

Step = dict[str, Any]

_SCRIPT = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
PROJECTS: dict[str, dict[str, str]] = _SCRIPT["projects"]
PARTS: dict[str, dict[str, Any]] = _SCRIPT["parts"]
