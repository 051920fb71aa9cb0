"""The dashboard's actions, their default keys, and its themes.

The footer, the help, the palette and the key reference in the docs all come from `ACTIONS`.
"""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import NamedTuple

from thurbox.config.typed_toml import BadKey

THEMES = (
    *("thurbox-dark", "thurbox-light", "atom-one-dark", "atom-one-light", "catppuccin-frappe"),
    *("catppuccin-latte", "catppuccin-macchiato", "catppuccin-mocha", "dracula", "flexoki"),
    *("gruvbox", "monokai", "nord", "rose-pine", "rose-pine-dawn", "rose-pine-moon"),
    *("solarized-dark", "solarized-light", "tokyo-night"),
)


class Action(NamedTuple):
    id: str
    topic: str
    keys: tuple[str, ...]
    label: str  # a word or two, for the footer
    description: str


def _topic(topic: str, *rows: tuple[str, str, str, str]) -> dict[str, Action]:
    return {id: Action(id, topic, tuple(keys.split()), *words) for id, keys, *words in rows}


ACTIONS = {
    **_topic(
        "View",
        ("view_sessions", "1", "Sessions", "Show the Sessions view"),
        ("view_agents", "2", "Agents", "Show the Agents view"),
        ("view_review", "3", "Review", "Show the Review view"),
        ("view_tasks", "4", "Tasks", "Show the Tasks view"),
        ("view_inbox", "5", "Inbox", "Show the Inbox view"),
        ("view_usage", "6", "Usage", "Show the Usage view"),
        ("next_waiting", ".", "needs you", "Go to the next session that needs you"),
        ("next_pane", "f9 ctrl+.", "next", "From a pane too, type into the next that needs you"),
        ("filter", "/", "filter", "Filter the sessions"),
        ("scrollback", "[ v", "scrollback", "Read, select and copy the pane's earlier output"),
        ("search", "ctrl+f", "search", "Search the pane's output, or the diff"),
        ("details", "i f2", "details", "Show or hide the details"),
        ("zoom", "z", "zoom", "Hide or show the list beside the pane"),
    ),
    **_topic(
        "Pane",
        ("links", "O", "links", "Open a web address or a file that the pane has shown"),
    ),
    **_topic(
        "Split",
        ("side_by_side", "|", "split", "Split the pane side by side, or the diff"),
        ("stack", "_", "stack", "Split the pane, one above the other"),
        ("shell", "t ctrl+t", "shell", "Open or hide a shell beside the agent"),
        ("next_panel", "tab", "panel", "Go to the next pane, or the next panel of Review"),
        (
            "other_pane",
            "f8 ctrl+,",
            "next pane",
            "From a pane too, type into the split's next pane",
        ),
        ("zoom_pane", "%", "zoom", "Show one pane of the split alone, or all again"),
        ("widen_pane", ">", "wider", "Make the pane wider"),
        ("narrow_pane", "<", "narrower", "Make the pane narrower"),
        ("heighten_pane", ")", "taller", "Make the pane taller"),
        ("shorten_pane", "(", "shorter", "Make the pane shorter"),
        ("close_pane", "ctrl+w", "close pane", "Close the pane; its program keeps running"),
    ),
    **_topic(
        "Attention",
        (
            "search_all",
            "\\ f3",
            "search all",
            "Search every session's names, files and conversation",
        ),
        ("digest", "E", "digest", "Show what happened while you were away"),
        ("snooze", "Z", "snooze", "Snooze the session for a while, or end its snooze"),
    ),
    **_topic(
        "Session",
        ("new", "n ctrl+n", "new", "Start a new session, or a task in the Tasks view"),
        ("attach", "a", "attach", "Attach full screen"),
        ("editor", "o ctrl+o", "editor", "Open the folder, or the diff's line, in your editor"),
        ("edit", "e ctrl+e", "edit", "Rename the session, or edit the project"),
        ("mark", "space", "mark", "Mark the session, to act on several at once"),
        ("mark_all", "*", "mark all", "Mark every listed session, or none"),
        ("move_down", "J shift+down", "reorder", "Move the session or project down the list"),
        ("move_up", "K shift+up", "reorder", "Move the session or project up the list"),
        ("restart", "r ctrl+r", "restart", "Restart, in the same conversation"),
        ("restart_fresh", "", "start over", "Restart in a new conversation"),
        ("restart_all", "R", "resume all", "Bring back every stopped session"),
        ("stop", "x", "stop", "Stop the agent and keep the session"),
        ("sleep", "", "sleep", "Free a resting agent's memory, until it is next needed"),
        ("wake", "", "wake", "Wake a sleeping agent"),
    ),
    **_topic(
        "Prompt",
        ("prompt", "p", "prompt", "Write a prompt to the session, or to all marked"),
        ("queue", "P", "queue", "See, edit, release or cancel queued prompts"),
        ("mail", "m", "mail", "Read the session's mail, and reply"),
        ("write_mail", "", "send mail", "Send the session a message"),
        ("go_on", "c", "go on", "Tell every failed or interrupted session to go on"),
    ),
    **_topic(
        "Review",
        ("approve", "A", "approve", "Commit the work, and land, push or propose it"),
        ("include", "I", "include", "Pick a file that would stay apart, or leave it out again"),
        ("change_base", "", "change base", "Choose the branch that the work lands on"),
        ("comment", "C", "comment", "Comment on the line, the marked range or the file"),
        ("send_back", "B", "send back", "Send your comments to the agent"),
        ("discard", "D", "discard", "Throw the work away; undo brings it back"),
        ("fix", "F", "hand over", "Send the agent its conflict, failed checks or review"),
        ("sync", "s ctrl+s", "sync", "Bring in the base's new commits"),
        ("checkpoints", "H", "history", "Show the checkpoints, and revert to one"),
        ("check", "!", "check", "Run the project's check"),
        ("loop", "", "loop", "Send the check's failures back until it passes"),
        ("undo_review", "", "take back", "Take back the session's last approval, sync or revert"),
        ("fetch", "", "fetch", "Fetch the commits of a container or VM"),
        ("scope", "b", "scope", "Show the whole branch, the last turn, or what is new"),
        ("next_hunk", "}", "next change", "Go to the next change in the diff"),
        ("previous_hunk", "{", "previous change", "Go to the previous change in the diff"),
        ("widen", "+", "widen", "Show more lines around the file's changes"),
        ("narrow", "-", "narrow", "Show fewer lines around the file's changes"),
        ("mark_read", "V", "read", "Mark the file as read, until it changes"),
        ("closing_message", "W", "message", "Read the agent's whole closing message"),
        ("push_base", "^", "push", "Push the base, with all that has landed on it"),
        ("reload", "f5", "reload", "Read the diff again"),
    ),
    **_topic(
        "Landing",
        ("merge_queue", "Q", "merge queue", "Watch what waits to land, and what was turned back"),
    ),
    **_topic(
        "Task",
        ("new_task", "", "new task", "Write a task, to run now or later"),
        ("schedule", "S", "schedule", "Schedule a prompt, once or by cron"),
    ),
    **_topic(
        "Attempts",
        ("compare", "=", "compare", "Compare the attempts at a task, and keep one"),
    ),
    **_topic(
        "Backlog",
        ("from_issues", "#", "issues", "Start tasks from GitHub issues"),
        ("from_pull_request", "", "pull request", "Start a session from a GitHub pull request"),
    ),
    **_topic(
        "Service",
        ("toggle_services", "&", "serve", "Start the project's dev servers, or stop them"),
        ("services", "L", "services", "List the dev servers, with their addresses and logs"),
    ),
    **_topic(
        "Conversation",
        ("fork", "f", "fork", "Fork the conversation into a new session"),
        ("link", "", "link", "Link the session to one of the agent's conversations"),
        ("adopt", "", "import", "Import a conversation that began elsewhere"),
        ("explain", "w", "why", "Explain why the session shows this state"),
    ),
    **_topic(
        "Project",
        ("new_project", "N", "new project", "Add a project"),
        ("edit_project", "", "edit project", "Edit the project's name and repositories"),
        ("delete_project", "", "delete project", "Delete the project"),
        ("trust", "T", "trust", "Review and trust the repository's .thurbox.toml"),
    ),
    **_topic(
        "Access",
        ("requests", "Y", "answer", "Approve or deny what agents have asked for"),
        ("share", "M", "move", "Move the session into another's worktree"),
        ("roles", "", "roles", "Edit the roles"),
        ("mcp_servers", "", "MCP servers", "Edit the MCP servers"),
        ("skills", "", "skills", "Edit the skills"),
    ),
    **_topic(
        "Trash",
        ("delete", "d ctrl+d ctrl+c", "delete", "Delete the session or project"),
        ("delete_merged", "", "clean up", "Delete every session whose work has been merged"),
        ("undo", "u ctrl+z", "undo", "Undo the last delete, approval, discard, sync or revert"),
        ("deleted", "ctrl+u", "deleted", "List what was deleted, to restore or purge it"),
        ("purge", "X", "empty trash", "Empty the trash for good"),
    ),
    **_topic(
        "Setup",
        ("settings", ",", "settings", "Edit settings.toml"),
        ("define_agents", "", "add an agent", "Edit agents.toml"),
        ("define_hosts", "", "add a host", "Edit hosts.toml"),
        ("doctor", "", "doctor", "Check tmux, git, the configuration and the disk"),
        ("deep_doctor", "", "trial", "Try a scratch session's whole life: doctor --deep"),
        ("list_agents", "", "installed", "List the agents, and which are installed"),
        ("hooks", "", "integrations", "Install or remove hooks for agents that need them"),
        ("lead_skill", "", "lead skill", "Teach your agents to lead workers"),
        ("check_host", "", "check host", "Check that sessions can run on a host"),
        ("log_in", "", "ssh login", "Log in to a host that asks for a password"),
    ),
    **_topic(
        "App",
        ("palette", "ctrl+p :", "commands", "Open the command palette"),
        ("help", "? f1", "help", "List every key"),
        ("theme", "", "theme", "Choose a theme"),
        ("quit", "q ctrl+q", "quit", "Quit; agents keep running"),
    ),
    **_topic(
        "Move",
        ("down", "j down", "down", "Move down"),
        ("up", "k up", "up", "Move up"),
        ("left", "h left", "project", "Go left, or to the project and fold it"),
        ("right", "l right", "unfold", "Go right, or unfold the project"),
        ("page_down", "pagedown", "page down", "Move down a page"),
        ("page_up", "pageup", "page up", "Move up a page"),
        ("first", "g home", "first", "Go to the first"),
        ("last", "G end", "last", "Go to the last"),
        ("open", "enter", "type", "Type into the pane, or resume a stopped session"),
        ("leave", "ctrl+\\ f12", "back to the list", "Return from the pane to the list"),
        ("back", "escape", "clear", "Clear the filter, marks and toasts; close a dialog"),
    ),
}

_NAMED_KEYS = (
    *("enter", "escape", "tab", "space", "backspace", "delete", "insert"),
    *("up", "down", "left", "right", "home", "end", "pageup", "pagedown"),
    *(f"f{number}" for number in range(1, 25)),
)
_SPELLINGS = {"esc": "escape", "return": "enter", "del": "delete", " ": "space", "backslash": "\\"}
_KEY_FACES = {"up": "↑", "down": "↓", "left": "←", "right": "→", "escape": "Esc"}
_KEY_FACES |= {"pageup": "PgUp", "pagedown": "PgDn"}

Overrides = Mapping[str, str | list[str]]


class Keymap:
    """The keys in force. A key that the user gives to one action leaves the one that had it."""

    def __init__(self, overrides: Overrides) -> None:
        chosen = {id: _chosen_keys(id, keys) for id, keys in overrides.items()}
        taken: dict[str, str] = {}
        for id, keys in chosen.items():
            for key in keys:
                if taken.setdefault(key, id) != id:
                    raise BadKey(f"keys.{id}", f"{key} is already given to {taken[key]}")
        self.keys = {
            id: chosen.get(id, tuple(key for key in action.keys if key not in taken))
            for id, action in ACTIONS.items()
        }
        self.actions = {key: id for id, keys in self.keys.items() for key in keys}
        if not self.keys["leave"] or any(len(key) == 1 for key in self.keys["leave"]):
            culprit = "leave" if "leave" in chosen else taken[ACTIONS["leave"].keys[0]]
            problem = "leave needs a key that you never type to an agent, such as ctrl+g or f12"
            raise BadKey(f"keys.{culprit}", problem)
        for id in ("next_pane", "other_pane"):
            if any(len(key) == 1 for key in self.keys[id]):
                example = ACTIONS[id].keys[0]
                raise BadKey(
                    f"keys.{id}", f"it works in a pane, so it needs a key such as {example}"
                )

    def face(self, id: str) -> str:
        """The action's first key, as it is shown to people; empty if it has none."""
        return key_face(self.keys[id][0]) if self.keys[id] else ""

    def way_to(self, id: str) -> str:
        """What follows "press" in a sentence: the action's key, or else its way in the palette."""
        return self.face(id) or f'{self.face("palette")} and type "{id.replace("_", " ")}"'


def key_face(key: str) -> str:
    if len(key) == 1:
        return key
    return "+".join(_KEY_FACES.get(part, part.capitalize()) for part in key.split("+"))


def normal_key(text: str) -> str | None:
    """One spelling for each key, however it was written; None if it is no key."""
    parts = re.fullmatch(r"((?:(?:ctrl|alt|shift)[+-])*)(.+)", text, re.IGNORECASE)
    if parts is None:
        return None
    modifiers = set(re.findall(r"\w+", parts[1].lower()))
    key = _SPELLINGS.get(parts[2].lower(), parts[2])
    if len(key) > 1 or "ctrl" in modifiers:
        key = key.lower()
    if len(key) > 1 and key not in _NAMED_KEYS:
        return None
    if len(key) == 1 and "shift" in modifiers and "ctrl" not in modifiers:
        modifiers, key = modifiers - {"shift"}, key.upper()
    return "+".join([*sorted(modifiers), key])


def check_theme(name: str) -> None:
    if name not in THEMES:
        raise BadKey("theme", f"no theme named {name!r}; there are: {', '.join(THEMES)}")


def check_keys(keys: Overrides) -> None:
    if keys:
        Keymap(keys)


def _chosen_keys(id: str, written: str | list[str]) -> tuple[str, ...]:
    if id not in ACTIONS:
        close = get_close_matches(id, ACTIONS, 1)
        advice = f"did you mean {close[0]}?" if close else "docs/keys.md lists them"
        raise BadKey(f"keys.{id}", f"no such action; {advice}")
    # "d, ctrl+d" is a list too, but "," and "ctrl+," are keys.
    texts = re.split(r"(?<=[^+]),\s*(?=.)", written) if isinstance(written, str) else written
    keys = []
    for text in filter(None, texts):
        if (key := normal_key(text)) is None:
            raise BadKey(f"keys.{id}", f"{text!r} is not a key; write x, X, ctrl+x, enter or f5")
        keys.append(key)
    return tuple(keys)
