"""Advice from ops, in the dashboard's terms.

A message from ops names its way out as a verb of `thurbox-cli`, in backticks. Here that becomes the
key that the operator has for the same job.
"""

import re

from thurbox.config.keys import ACTIONS, Keymap
from thurbox.ops.state.overview import Overview

# A verb or an option, and the action that does its job. A group stands for all of its verbs.
SAME_JOB = {
    "session create": "new", "session list": "view_sessions", "session get": "details",
    "session capture": "scrollback", "session send": "prompt", "session keys": "open",
    "session attach": "attach", "session exec": "shell", "session loop": "loop",
    "session rename": "edit", "session stop": "stop", "session restart": "restart",
    "session restart --fresh": "restart_fresh", "session restart --all": "restart_all",
    "session delete": "delete", "session restore": "deleted", "session purge": "purge",
    "session list --deleted": "deleted", "session send --raw": "open",
    "session sync": "sync", "session checkpoints": "checkpoints", "session revert": "checkpoints",
    "session fork": "fork", "session link": "link", "session import": "adopt",
    "session explain": "explain", "session fetch": "fetch", "session base": "change_base",
    "session snooze": "snooze", "session continue": "go_on",
    "session sleep": "sleep", "session wake": "wake",
    "search": "search_all", "digest": "digest",
    "project get": "details", "project list": "view_sessions", "project create": "new_project",
    "project update": "edit_project", "project delete": "delete_project",
    "project restore": "deleted", "project trust": "trust",
    "question": "view_inbox", "prompt": "queue",
    "message send": "write_mail", "message reply": "mail", "message inbox": "mail",
    "task new": "new_task", "task create": "new_task", "task compare": "compare",
    "task": "view_tasks", "schedule create": "schedule", "schedule": "view_tasks",
    "review list": "view_review", "review show": "view_review", "review approve": "approve",
    "review comment": "comment", "review comments": "send_back", "review uncomment": "comment",
    "review send-back": "send_back", "review fix": "fix", "review check": "check",
    "review queue": "merge_queue", "review log": "merge_queue", "review cancel": "merge_queue",
    "review read": "mark_read", "review push": "push_base", "review drop": "delete",
    "review discard": "discard", "review undo": "undo_review",
    "service": "services", "usage": "view_usage", "quota": "view_usage",
    "request": "requests", "role": "roles", "mcp-server": "mcp_servers", "skill": "skills",
    "agent list": "list_agents", "integrations": "hooks", "lead-skill": "lead_skill",
    "host list": "check_host", "host check": "check_host", "host login": "log_in",
    "editor": "settings", "config": "settings", "doctor": "doctor", "vm": "details",
    "doctor --deep": "deep_doctor",
    "--include": "include", "--pr-repo": "approve", "--trust-fork": "from_pull_request",
}  # fmt: skip
# Where the key does that job, if it does another elsewhere or is only the first step.
_WHERE = {
    "review drop": "on the file in Review",
    "--include": "on the file in Review",
    "--pr-repo": "on that session alone",
    "prompt release": "to release it",
    "session keys": "to type in its pane",
    "session send --raw": "and type it in the pane",
    "task run": "and then Enter on the task",
}
# Options that are a choice in a form.
CHOICES = {
    "--checkout": "the Where field",
    "--container": "a container",
    "--vm": "a VM",
    "--cluster": "a cluster",
}

_MENTION = re.compile(r"(?:\b(run|see|use|try|or) )?`(?:thurbox-cli )?([a-z-][^`\n]*)`")
_MORE_LIKELY_A_SETTING = ("editor", "role", "skill", "prompt", "question", "task", "vm")


def job_of(command: str) -> str | None:
    """The row of `SAME_JOB` for a command as a message quotes it, such as "task run 7"."""
    words = command.split()
    verb = " ".join(words[:2])
    if verb in _MORE_LIKELY_A_SETTING:
        return None
    rows = [*(f"{verb} {word}" for word in words[2:]), verb, words[0]]
    return next((row for row in rows if row in SAME_JOB), None)


def in_keys(keymap: Keymap, message: str) -> str:
    """The message with the operator's keys in place of the verbs that it names."""

    def reword(mention: re.Match[str]) -> str:
        lead, command = mention.groups()
        if command in CHOICES:
            return f"{lead} {CHOICES[command]}" if lead else CHOICES[command]
        if (job := job_of(command)) is None:
            return mention[0]
        action = ACTIONS[SAME_JOB[job]]
        key, press = keymap.face(action.id), "press"
        if not key:
            key, press = f'"{action.description}" in the palette', "choose"
        elif lead == "see":
            return f"see {action.label} ({key})"
        elif not lead and len(key) == 1:
            key = f"the {key} key"
        where = _WHERE.get(job) or _WHERE.get(" ".join(command.split()[:2]))
        return " ".join(filter(None, ["or" * (lead == "or"), lead and press, key, where]))

    return _MENTION.sub(reword, message)


def overview_in_keys(keymap: Keymap, overview: Overview) -> Overview:
    """The overview with keys in the advice of its sessions and tasks."""

    def reword(message: str | None) -> str | None:
        return message and in_keys(keymap, message)

    sessions = {
        id: session._replace(error=reword(session.error), reason=reword(session.reason))
        for id, session in overview.sessions.items()
        if session.error or session.reason
    }
    tasks = (
        task._replace(error=reword(task.error)) if task.error else task for task in overview.tasks
    )
    return overview._replace(sessions={**overview.sessions, **sessions}, tasks=tuple(tasks))
