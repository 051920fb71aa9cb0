"""Gemini CLI's access levels. It has no flag for a system prompt, a server or a skill."""

import json
from collections.abc import Sequence
from math import inf

from thurbox.agents.equipment import Access, Equipment
from thurbox.agents.mail import MAIL_COMMANDS
from thurbox.agents.options import Flag
from thurbox.agents.shapes import LaunchRequest, Place, Setup

# Plan mode alone would yield to the user's own policies, which an administrator's outranks.
_READ_ONLY_POLICY = f"""\
[[rule]]
toolName = ["run_shell_command", "write_file", "replace", "exit_plan_mode"]
decision = "deny"
priority = 900

[[rule]]
toolName = "run_shell_command"
commandPrefix = {json.dumps(MAIL_COMMANDS)}
decision = "allow"
priority = 901
"""


LEVELS: dict[Access, Sequence[str]] = {
    "read-only": ("--approval-mode=plan",),
    "ask": ("--approval-mode=default",),
    "edit": ("--approval-mode=auto_edit",),
    "full": ("--approval-mode=yolo",),
}
FLAGS = (
    Flag("--yolo|-[dls]*y[dls]*"),
    Flag(
        "--approval-?[mM]ode",
        1,
        by_value={"plan": "read-only", "default": "ask", "auto_edit": "edit"},
    ),
    Flag("--allowed-?[tT]ools|--(admin-?)?[pP]olicy", inf, sets="extra"),
    Flag("--skip-?[tT]rust", sets="extra"),
)


def equip(place: Place, request: LaunchRequest, equipment: Equipment) -> Setup:
    if equipment.access != "read-only":
        return Setup()
    path = f"{request.support_dir}/read-only.toml"
    args = [f"--admin-policy={path}"]
    return Setup(args, files={path: _READ_ONLY_POLICY.encode()})
