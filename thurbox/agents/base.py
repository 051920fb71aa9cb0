"""An agent as agents.toml describes it. A CLI's package subclasses it to say what differs."""

from __future__ import annotations

import re
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from thurbox.agents import options
from thurbox.agents.equipment import EDIT_TOOLS, Access, Equipment
from thurbox.agents.hook import HOOK_SCRIPT, Edge, hook_command, journal_path
from thurbox.agents.options import Flag, Option
from thurbox.agents.remarks import Remark
from thurbox.agents.screen import Screen, as_question, from_last_question
from thurbox.agents.shapes import (
    Conversation,
    Launch,
    LaunchRequest,
    Observation,
    Place,
    Rest,
    Setup,
    Transcript,
    View,
)
from thurbox.errors import ThurboxError
from thurbox.hosts.base import Host
from thurbox.model import State

if TYPE_CHECKING:
    from thurbox.config.agents import AgentEntry

MAX_ARGV_PROMPT_BYTES = 100_000
_OVERRIDABLE = ("command", "args", "new_session_args", "resume_args", "fork_args", "prompt_flag")


class Agent:
    """How to launch a CLI, type into it, restrict it and read its state, with defaults for all."""

    command = ""  # its program; by default its name
    args: Sequence[str] = ()
    # {id} is the conversation's id. In fork_args it is the source's, and {new_id} the fork's.
    new_session_args: Sequence[str] = ()
    resume_args: Sequence[str] = ()
    fork_args: Sequence[str] = ()
    prompt_flag: str | None = None  # one that ends in "=" is joined to the prompt
    model_flag: str | None = None  # likewise, for a model's name
    short_model_flag: str | None = None  # which the user's own arguments may have instead
    opening_options: Sequence[Option] = ()  # they begin a conversation, so a resume leaves them out

    signals = False  # reports by `session signal`
    hooks = False  # reports through the hook
    hooks_inherited = False  # a copy of the CLI that the agent itself runs fires the hook too
    done_is_final = False  # its `done` hook never fires for a turn that failed
    resumes_anywhere = True  # a conversation goes on in whatever folder it is resumed from
    exports_conversations = False  # it must be run to read one, as it keeps no file of lines
    id_key = "session_id"  # the conversation's id in a hook's payload
    # Regular expressions by name; config.agents.RULE_NAMES lists them.
    rules: Mapping[str, str] = {}

    account_variables: Sequence[str] = ()
    # What `--share-login` gives a box. A file is its folder's variable, that folder's default
    # below home, and its name.
    login_variables: Sequence[str] = ()
    login_files: Sequence[tuple[str, str, str]] = ()
    command_prefixes = "!/"  # a prompt that starts with one of these would not be plain text
    command_words: Sequence[str] = ()  # nor would one that is just such a word
    enter_pause = 0.2  # seconds; some CLIs take an Enter right after a paste for a newline

    # The arguments that enforce each access level. Any level that is missing is refused.
    access_levels: Mapping[Access, Sequence[str]] = {"full": ()}
    permission_modes: Mapping[str, Sequence[str]] = {}  # a role's modes that are more than a level
    access_flags: Sequence[Flag] = ()  # the user's own arguments that give access
    # What `equip` can pass on. A launch that needs more is refused.
    takes_tool_rules = takes_instructions = takes_servers = takes_skills = False

    def __init__(self, name: str, entries: Sequence[AgentEntry] = (), adapter: str = "") -> None:
        self.name = name
        self.adapter = adapter  # its package; empty for an agent that only agents.toml describes
        for entry in entries:
            for key in (*_OVERRIDABLE, "model_flag", "signals", "enter_pause"):
                if (value := getattr(entry, key)) is not None:
                    setattr(self, key, value)
            self.rules = {**self.rules, **entry.rules}
        self.command = self.command or name

    @property
    def reports(self) -> bool:
        """Whether it has states at all, beyond `running`."""
        return self.signals or self.hooks or any(self.rules.values())

    @property
    def forks(self) -> bool:
        return bool(self.fork_args)

    @property
    def renames(self) -> bool:
        return type(self).rename is not Agent.rename or bool(self.rename_inputs("name"))

    # Launching

    def launch(self, host: Host, request: LaunchRequest) -> Launch:
        """Work out the command line, variables and files that start it."""
        place = Place(host, request.env, request.cwd)
        opening, conversation_id = self.open_conversation(place, request)
        setup = self.setup(place, request)
        prompt = self.prompt_args(request) if _fits_argv(request.prompt) else None
        env, files = {**setup.env, **launch_variables(request)}, dict(setup.files)
        if self.hooks:
            script = f"{request.support_dir}/hook.sh"
            files[script] = HOOK_SCRIPT
            env["THURBOX_HOOK"] = script
            env["THURBOX_JOURNAL"] = journal_path(host)
        chosen = [*self.own_args(request), *setup.args]
        argv = [self.program(host), *chosen, *opening, *(prompt or ())]
        return Launch(argv, env, files, conversation_id, prompt is not None, len(chosen))

    def program(self, host: Host) -> str:
        """Its command, with the host's home in the place of a leading `~`."""
        return re.sub("^~(?=/)", lambda _: host.home, self.command)

    def own_args(self, request: LaunchRequest) -> list[str]:
        """The user's arguments: those of agents.toml, then the session's."""
        defaults = list(self.args)
        if self.model_in(request.args):  # Some CLIs refuse the option twice.
            defaults = options.without_option(self._model_option, defaults)
        args = [*defaults, *request.args]
        if request.mode != "new" and not request.blank:
            for option in self.opening_options:
                args = options.without_option(option, args)
        return args

    def model_args(self, model: str) -> list[str]:
        """The arguments that choose a model."""
        if not (flag := self.model_flag):
            advice = "leave the model out, or give it a model_flag in agents.toml"
            raise ThurboxError(f"{self.name} has no option for a model; {advice}")
        return [flag + model] if flag.endswith("=") else [flag, model]

    def model_in(self, args: Sequence[str]) -> str | None:
        """The model that these arguments choose."""
        return options.last_value(self._model_option, args) if self.model_flag else None

    @property
    def _model_option(self) -> Option:
        flags = filter(None, (self.model_flag, self.short_model_flag))
        return Option("|".join(re.escape(flag.removesuffix("=")) for flag in flags), 1)

    def open_conversation(
        self, place: Place, request: LaunchRequest
    ) -> tuple[list[str], str | None]:
        """The arguments that choose the conversation, and its id if that is known by now."""
        known, new = request.conversation_id, str(uuid.uuid4())
        if request.mode == "fork":
            if not (self.fork_args and known):
                raise ThurboxError(f"{self.name} cannot fork; give it fork_args in agents.toml")
            chosen = new if _mentions(self.fork_args, "{new_id}") else None
            return _filled(self.fork_args, known, new), chosen
        if request.mode == "resume" and self.resume_args:
            if known and not (request.blank and self.is_unsaved(place, known)):
                return _filled(self.resume_args, known), known
            if not _mentions(self.resume_args, "{id}"):
                return list(self.resume_args), None
            new = known or new
        chosen = new if _mentions(self.new_session_args, "{id}") else None
        return _filled(self.new_session_args, new), chosen

    def is_unsaved(self, place: Place, conversation_id: str) -> bool:
        """Whether the CLI has no record of a conversation, and so cannot resume it."""
        return self.hooks and self.transcript(place, conversation_id) is None

    def setup(self, place: Place, request: LaunchRequest) -> Setup:
        """The arguments, variables and files that every launch needs, such as its hooks."""
        return Setup()

    def prompt_args(self, request: LaunchRequest) -> list[str] | None:
        """The arguments that carry the first prompt, or None if it must be queued."""
        text = self.as_plain_text(request.prompt or "")
        if self.prompt_flag and self.prompt_flag.endswith("="):
            return [self.prompt_flag + text]
        # Whether it understands "--" is not known, but no option starts with a space.
        text = f" {text}" if text.startswith("-") and self.prompt_flag != "--" else text
        return [self.prompt_flag, text] if self.prompt_flag else [text]

    def hook_command(self, edge: Edge, detail_key: str = "", detail_values: str = "") -> str:
        """The shell command by which one of the CLI's hooks reports that edge of a turn."""
        return hook_command(self.adapter, edge, self.id_key, detail_key, detail_values)

    def read_hook(self, edge: Edge, detail: str | None) -> tuple[Edge, str | None]:
        """The edge that a hook's report means, given its detail; and the cause of a failure."""
        return edge, detail

    def leftovers(self, place: Place) -> Sequence[str]:
        """Files that a launch puts in the CLI's own folder, for `integrations uninstall`."""
        return ()

    def skills_folder(self, place: Place) -> str | None:
        """Where the user's own skills go."""
        return None

    # What the user can change inside the CLI, such as its model. Each choice has a name.

    def choices_given(self, args: Sequence[str]) -> dict[str, str]:
        """The choices that a launch's arguments make."""
        return {}

    def choices_left(self, place: Place, conversation_id: str) -> dict[str, str]:
        """The choices that a conversation was left with, as far as the CLI has recorded them."""
        return {}

    def choices_shown(self, view: View) -> dict[str, str]:
        """The choices that a resting CLI shows but does not record. A sleep keeps them."""
        return {}

    def with_choices(self, chosen: Mapping[str, str], args: Sequence[str]) -> list[str]:
        """The arguments, changed to make these choices, but never to give more access."""
        return list(args)

    # Sleep

    sleeps = False  # only if `lost_by_sleep` knows all that the CLI can have going on
    wake_variables: Mapping[str, str] = {}

    def lost_by_sleep(self, view: View, rest: Rest) -> str | None:
        """What ending and resuming it would lose, other than a draft or a running command."""
        return None

    # Access

    def check_equipment(self, equipment: Equipment) -> list[str]:
        """Refuse what the CLI cannot enforce or take. Returns notes on what it leaves out."""
        access, name = equipment.access, self.name
        if access and access not in self.access_levels:
            if set(self.access_levels) <= {"full"}:
                reason = "it has no access levels"
            else:
                reason = f"it has only {', '.join(self.access_levels)}"
            raise ThurboxError(
                f"{name} cannot enforce {access} access, as {reason}; choose another agent"
            )
        unmet = set(equipment.denied) - set(EDIT_TOOLS if access == "read-only" else ())
        lacking = {
            "enforce the permission mode dontAsk": equipment.mode == "dontAsk"
            and equipment.mode not in self.permission_modes,
            "enforce disallowed_tools": unmet and not self.takes_tool_rules,
            "enforce a list of tools": equipment.tools is not None and not self.takes_tool_rules,
            "take a role's append_system_prompt": equipment.instructions
            and not self.takes_instructions,
            "take MCP servers for one session": equipment.servers and not self.takes_servers,
            "take skills for one session": equipment.skills and not self.takes_skills,
        }
        for what in (what for what, is_lacking in lacking.items() if is_lacking):
            raise ThurboxError(f"{name} cannot {what}; choose another agent, or do without")
        if equipment.allowed and not self.takes_tool_rules:
            return [f"{name} takes no allowed_tools, so it may ask before it uses those"]
        return []

    def level_args(self, equipment: Equipment) -> list[str]:
        """The arguments that set the session's access level, or its role's permission mode."""
        if equipment.access is None:
            return []
        by_level = self.access_levels[equipment.access]
        return list(self.permission_modes.get(equipment.mode or "", by_level))

    def equip(self, place: Place, request: LaunchRequest, equipment: Equipment) -> Setup:
        """What a launch needs beyond `level_args`: tool rules, instructions, servers and skills."""
        return Setup()

    def own_servers(self, place: Place, request: LaunchRequest) -> Collection[str]:
        """The names that the user's and the repository's own MCP servers have."""
        return ()

    def level_set_by(self, args: Sequence[str]) -> Access | None:
        """The highest access level that these arguments of a user's set."""
        return options.level_set_by(self.access_flags, args)

    def without_level(self, args: Sequence[str]) -> list[str]:
        """The arguments, less those that set an access level."""
        return options.without_level(self.access_flags, args)

    # Typing

    def as_plain_text(self, text: str) -> str:
        """Keep a prompt from being taken for a command, by a space that no CLI trims."""
        return f"\u200b{text}" if self.is_command(text) else text

    def is_command(self, text: str) -> bool:
        words = text.strip().lower()
        return words.startswith(tuple(self.command_prefixes)) or words in self.command_words

    def escape_mentions(self, place: Place, text: str) -> str:
        """Keep an @word that names no file from being replaced by one. Comes before paste_text."""
        return text

    def paste_text(self, text: str) -> str:
        """What to paste, in brackets, so that one Enter makes it exactly one plain-text turn."""
        # The space closes a completion menu, and keeps a final backslash from escaping Enter.
        return self.as_plain_text(text) + (" " if self.adapter else "")

    def pastes(self, place: Place, text: str) -> list[str]:
        """What to paste for a prompt, piece by piece, with any image that it names attached."""
        return [self.paste_text(self.escape_mentions(place, text))]

    def pause_before_enter(self, text: str) -> float:
        """Seconds that it needs between showing this paste and its Enter; 0 if it needs none."""
        return self.enter_pause

    def takes_input(self, screen: Screen) -> bool | None:
        """Whether the input box is on screen. None if there is no rule."""
        return bool(self.match("input", screen.text)) if self.rules.get("input") else None

    def has_draft(self, screen: Screen) -> bool | None:
        """Whether something is typed in the input box. None if there is no rule."""
        return bool(self.match("draft", screen.solid)) if self.rules.get("draft") else None

    def rename(self, place: Place, conversation_id: str, name: str) -> bool:
        """Rename the conversation without typing, if the CLI has a way."""
        return False

    def rename_inputs(self, name: str) -> Sequence[str]:
        """What to paste at its prompt, each with an Enter, to rename the conversation."""
        return ()

    # Reading

    def match(self, rule: str, text: str) -> re.Match[str] | None:
        pattern = self.rules.get(rule)
        return re.search(pattern, text, re.MULTILINE) if pattern else None

    def observe(self, view: View) -> Observation:
        """Read its state by the rules. No dialog counts while the input box is on screen."""
        if self.match("title_blocked", view.title):
            return Observation(State.BLOCKED, "rule title_blocked", self.question(view.screen()))
        if self.rules.get("blocked"):
            screen = view.screen()
            if self.match("blocked", screen.text) and not self.takes_input(screen):
                return Observation(State.BLOCKED, "rule blocked", self.question(screen))
        for state in (State.WORKING, State.IDLE):
            if self.match(f"title_{state}", view.title):
                return Observation(state, f"rule title_{state}")
            if self.rules.get(state) and self.match(state, view.screen().text):
                return Observation(state, f"rule {state}")
        return Observation()

    def question(self, screen: Screen) -> str:
        found = self.match("question", screen.text)
        return as_question(found[0]) if found else from_last_question(screen.text)

    def transcript(self, place: Place, conversation_id: str) -> Transcript | None:
        """Read what the CLI has saved of a conversation's last turn. None if it has nothing."""
        return None

    def messages(self, place: Place, conversation_id: str) -> Iterator[str]:
        """Prompts and replies, newest first, of a CLI whose screen leaves tmux no history."""
        return iter(())

    def conversation_file(self, place: Place, conversation_id: str) -> str | None:
        """The file of JSON lines to which the CLI adds a conversation, if it has one by now."""
        return None

    def remarks_in(self, record: dict[str, Any]) -> Iterator[Remark]:
        """The prompts, replies and tool calls in one line of that file."""
        return iter(())

    def exported_remarks(self, place: Place, conversation_id: str) -> Iterator[Remark]:
        """A conversation's prompts and replies, oldest first, where `exports_conversations`."""
        return iter(())

    def last_turn(self, view: View) -> Transcript | None:
        """Read how the running agent's last turn ended, which its hooks may not have said."""
        return self.transcript(view.place, view.conversation_id) if view.conversation_id else None

    def conversations(self, place: Place) -> list[Conversation]:
        """The CLI's own catalogue: at least the conversations of `place.cwd`."""
        return []


def launch_variables(request: LaunchRequest) -> dict[str, str]:
    """The variables that tell this launch's reports from an earlier process's late ones."""
    return {"THURBOX_LAUNCH": request.launch_id}


def _fits_argv(prompt: str | None) -> bool:
    if not prompt or "\0" in prompt:
        return False
    return len(prompt.encode(errors="replace")) <= MAX_ARGV_PROMPT_BYTES


def _mentions(template: Sequence[str], placeholder: str) -> bool:
    return any(placeholder in word for word in template)


def _filled(template: Sequence[str], conversation_id: str, new_id: str = "") -> list[str]:
    return [word.replace("{new_id}", new_id).replace("{id}", conversation_id) for word in template]
