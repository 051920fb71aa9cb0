"""What a read-only Claude Code may do, and the hook that refuses all else.

No permission mode is enough: some tools that write never ask, and a rule such as `Bash(npm:*)` in
the user's settings holds in every mode.
"""

import re
import shlex
from collections.abc import Sequence

from thurbox.agents.mail import MAIL_COMMANDS, MAIL_ONLY_JSON, QUOTED_JSON
from thurbox.hosts.scripts import script_beside

_GUARD = script_beside(__file__, "read_only")

_TOOLS = (
    *("Read", "Grep", "Glob", "LSP", "WebFetch", "WebSearch", "ToolSearch", "Skill"),
    *("ListMcpResources(Tool)?", "ReadMcpResource(Dir)?(Tool)?", "McpTaskCheck"),
    *("AskUserQuestion", "SendUserMessage", "ReportFindings", "EnterPlanMode", "ExitPlanMode"),
    *("TodoWrite", "Task(Create|Get|List|Update|Output|Stop)", "CronList", "ListAgents"),
    *("Agent", "Task"),  # A subagent's tools go through the same hook.
    "mcp__thurbox__.*",  # thurbox itself refuses what a read-only session may not do.
)
_PROGRAMS = (
    *("cat", "head", "tail", "ls", "wc", "grep", "rg", "find", "pwd", "cd", "diff", "stat", "echo"),
    *("cut", "nl", "du", "which", "basename", "dirname"),
    "git( --no-pager)? (status|diff|log|show|blame|grep|ls-files|ls-tree|rev-parse|rev-list"
    "|merge-base)",
)
_ARGUMENTS = rf"( ([A-Za-z0-9_ ./:=,@%+*~^-]|{QUOTED_JSON})*)?( 2>(&1|/dev/null))?"
# Git takes any unambiguous start of a long option, and short ones in a bundle.
_WRITING_OPTIONS = (
    "(git|rg) .*--(outp|pre[ =]|hostname-bin)",
    "git( --no-pager)? grep( .*)? (--op|-[A-Za-z0-9]*O)",
    "find( .*)? -(delete|exec|execdir|ok|okdir|fls|fprint[0f]?)([^a-z]|$)",
)


def guard_script(allowed: Sequence[str], reading_commands: Sequence[str] = ()) -> bytes:
    """The hook's script. `allowed` are a role's tool rules, and `reading_commands` thurbox's."""
    by_role = (re.fullmatch(r"Bash\(([\w ./=-]*[\w.])[ :]?\*?\)", rule) for rule in allowed)
    granted = [found[1].replace(".", r"\.") for found in by_role if found]
    programs = "|".join([*_PROGRAMS, *MAIL_COMMANDS, *reading_commands, *granted])
    command = f"({programs}){_ARGUMENTS}"
    patterns = {
        "allowed_tool": f"^({'|'.join([*_TOOLS, *_tool_patterns(allowed)])})$",
        "mail_command": f'[{{,]"command":{MAIL_ONLY_JSON}[,}}]',
        "reading_command": rf'[{{,]"command":"{command}(( ?[|;] ?| && | \|\| ){command})*"[,}}]',
        "writing_option": "|".join(_WRITING_OPTIONS),
    }
    lines = [f"{name}={shlex.quote(pattern)}\n" for name, pattern in patterns.items()]
    return "".join([*lines, _GUARD]).encode()


def _tool_patterns(rules: Sequence[str]) -> list[str]:
    """Patterns for the tools that rules name. An MCP server's name stands for all of its tools."""
    names = (re.fullmatch(r"([\w*-]+)(\(.*\))?", rule, re.DOTALL) for rule in rules)
    return [f"{name[1].replace('*', '.*')}(__.*)?" for name in names if name]
