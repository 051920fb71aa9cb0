"""Gemini CLI. It has approval modes, but no flag for a system prompt, a server or a skill."""

import json
from math import inf

from thurbox.agents.adapters._grants import MAIL_COMMANDS
from thurbox.agents.equipment import Equipment
from thurbox.agents.outfitter import Flag, Outfitter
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


class GeminiOutfitter(Outfitter):
    levels = {  # noqa: RUF012
        "read-only": ("--approval-mode=plan",),
        "ask": ("--approval-mode=default",),
        "edit": ("--approval-mode=auto_edit",),
        "full": ("--approval-mode=yolo",),
    }
    flags = (
        Flag("--yolo|-[dls]*y[dls]*"),
        Flag(
            "--approval-?[mM]ode",
            1,
            by_value={"plan": "read-only", "default": "ask", "auto_edit": "edit"},
        ),
        Flag("--allowed-?[tT]ools|--(admin-?)?[pP]olicy", inf, sets="extra"),
        Flag("--skip-?[tT]rust", sets="extra"),
    )

    def outfit(self, place: Place, request: LaunchRequest, equipment: Equipment) -> Setup:
        if equipment.access != "read-only":
            return super().outfit(place, request, equipment)
        path = f"{request.support_dir}/read-only.toml"
        args = [*self.level_args(equipment), f"--admin-policy={path}"]
        return Setup(args, files={path: _READ_ONLY_POLICY.encode()})


OUTFITTER = GeminiOutfitter
