"""The editors for roles, MCP servers and skills: a list of each, and a form for one."""

import re
import shlex
from collections.abc import Callable, Sequence

from thurbox.errors import UsageError
from thurbox.ops.actions import presets
from thurbox.ops.sessions.access.masking import Entry
from thurbox.ops.sessions.access.presets import Kind, McpServer, Role
from thurbox.tui.dialogs.confirm import confirm
from thurbox.tui.dialogs.fields import Field, Pick, Text
from thurbox.tui.dialogs.form import Form
from thurbox.tui.dialogs.listing import Listing
from thurbox.tui.dialogs.paragraphs import Paragraphs
from thurbox.tui.dialogs.typing import Option
from thurbox.tui.look import styled
from thurbox.tui.look.hints import Hint, press_to
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.look.words import count, short_path
from thurbox.tui.ui import Ui
from thurbox.tui.widgets.rows import Row

_MODES = (
    Option("", "The agent's own", "as it is configured"),
    Option("plan", "plan", "reads and plans; changes nothing"),
    Option("default", "default", "asks before edits and commands"),
    Option("dontAsk", "dontAsk", "refuses whatever it would ask about"),
    Option("acceptEdits", "acceptEdits", "edits files unasked"),
    Option("bypassPermissions", "bypassPermissions", "does anything unasked"),
)
_RULES_ADVICE = "With commas between: Edit, Bash(git:*)"
_NAME_WIDTH = 22

# A form's fields, and what reads an entry out of them.
_Fields = tuple[list[Field], Callable[[], Entry]]


class PresetList(Listing[Entry]):
    def __init__(self, ui: Ui, kind: Kind) -> None:
        empty = [Part(f"No {kind.noun}s yet. "), *press_to(ui.keymap, "new", "add one")]
        super().__init__(ui, f"{kind.noun[0].upper()}{kind.noun[1:]}s", empty)
        self._kind = kind

    def load(self) -> list[Row[Entry]]:
        return [
            Row(entry["name"], entry, 2) for entry in presets.list_presets(self.ui.core, self._kind)
        ]

    def paint(self, item: Entry, width: int) -> Sequence[Line]:
        command = shlex.join([item["command"], *item["args"]]) if "command" in item else ""
        about = item.get("description") or command or short_path(item.get("path", ""))
        facts = (
            item.get("allowed_tools") and f"allows {', '.join(item['allowed_tools'])}",
            item.get("disallowed_tools") and f"denies {', '.join(item['disallowed_tools'])}",
            item.get("append_system_prompt") and "instructions",
            item.get("env") and count(len(item["env"]), "variable"),
        )
        first = [styled.column(item["name"], _NAME_WIDTH, styled.BOLD), Part(about)]
        second = [
            styled.column("", _NAME_WIDTH),
            Part(" · ".join(filter(None, facts)), styled.MUTED),
        ]
        return Line(first, [Part(item.get("permission_mode", ""), styled.ACCENT)]), Line(second)

    def hints(self) -> list[Hint]:
        chosen = [Hint("open", "edit"), Hint("delete", "remove")] * bool(self.rows.current)
        return [Hint("new", "add"), *chosen, *super().hints()]

    async def do_new(self) -> None:
        await self._edit({})

    async def do_open(self) -> None:
        await self._edit(self.rows.current or {})

    do_edit = do_open

    async def do_delete(self) -> None:
        if entry := self.rows.current:
            name, kind = entry["name"], self._kind
            outcome = "A session that has it runs on, but cannot restart until it is added again."
            if await confirm(self.ui, f"Remove the {kind.noun} {name}?", outcome, "remove"):
                await self.ui.change(lambda: presets.remove_preset(self.ui.core, kind, name))
                self.redraw()

    async def _edit(self, old: Entry) -> None:
        kind, name = self._kind, Text("Name", old.get("name", ""))
        fields_of = _role if kind is Role else _server if kind is McpServer else _skill
        fields, read = fields_of(old)

        def prepare() -> Callable[[], Entry]:
            entry = {"name": name.value, **read()}
            if old:
                return lambda: presets.edit_preset(self.ui.core, kind, old["name"], entry)
            return lambda: presets.add_preset(self.ui.core, kind, entry)

        heading = f"{'Edit' if old else 'New'} {kind.noun}"
        form = Form(self.ui, heading, "save", [name, *fields], prepare)
        if kind is Role:
            form.frame.styles.height = 28
        await self.ui.ask(form)
        self.redraw()


def _role(old: Entry) -> _Fields:
    description = Text("Description", old.get("description", ""))
    mode = Pick("Permissions", _MODES)
    mode.choose(next(m for m in _MODES if m.value == old.get("permission_mode", "")))
    allowed, denied = (
        Text(label, ", ".join(old.get(key, ())), "none", _RULES_ADVICE)
        for label, key in (("Allow unasked", "allowed_tools"), ("Deny", "disallowed_tools"))
    )
    given = old.get("tools", "default")
    shown = given if isinstance(given, str) else ", ".join(given)
    advice = "The only built-in tools that it has, or: none"
    tools = Text("Only tools", "" if shown == "default" else shown or "none", "all", advice)
    text = old.get("append_system_prompt", "")
    instructions = Paragraphs("Instructions", text, "Added to its system prompt")
    env, read_env = _variables(old)
    return [description, mode, allowed, denied, tools, instructions, env], lambda: {
        "description": description.value,
        "permission_mode": mode.value or None,
        "allowed_tools": _rules(allowed.value),
        "disallowed_tools": _rules(denied.value),
        "tools": {"": None, "none": ""}.get(tools.value, tools.value),
        "append_system_prompt": instructions.value or None,
        "env": read_env(),
    }


def _server(old: Entry) -> _Fields:
    words = [old["command"], *old["args"]] if old else []
    line = Text("Command", shlex.join(words), "npx -y @scope/server")
    env, read_env = _variables(old)

    def read() -> Entry:
        try:
            command, *args = shlex.split(line.value) or [""]
        except ValueError:
            raise UsageError("the command has a quote that is not closed") from None
        return {"command": command, "args": args, "env": read_env()}

    return [line, env], read


def _skill(old: Entry) -> _Fields:
    path = Text("Folder", short_path(old.get("path", "")), "The folder that holds its SKILL.md")
    return [path], lambda: {"path": path.value}


def _variables(old: Entry) -> tuple[Field, Callable[[], dict[str, str]]]:
    lines = "\n".join(f"{name}={value}" for name, value in old.get("env", {}).items())
    advice = "A saved value is hidden; leave its stars to keep it"
    field = Paragraphs("Variables", lines, "NAME=value, one a line", advice)

    def read() -> dict[str, str]:
        pairs = [line.partition("=") for line in field.value.split("\n") if line.strip()]
        if not all(has_value for _, has_value, _ in pairs):
            raise UsageError("write each variable as NAME=value, on a line of its own")
        return {name.strip(): value for name, _, value in pairs}

    return field, read


def _rules(text: str) -> list[str]:
    """Split a list of rules at its commas. A comma inside brackets belongs to its rule."""
    return [rule.strip() for rule in re.findall(r"(?:\([^)]*\)|[^,])+", text) if rule.strip()]
