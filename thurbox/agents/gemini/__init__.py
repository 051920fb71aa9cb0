"""Gemini CLI. Its title gives its state. Hooks come from an extension, as no flag adds one."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from thurbox.agents.equipment import Equipment
from thurbox.agents.forking import ForksByCopy
from thurbox.agents.gemini import access, choices, resting
from thurbox.agents.gemini.remarks import remarks_in
from thurbox.agents.hook import Edge
from thurbox.agents.host_files import grep, milliseconds, newest_first, read_object, run_cli
from thurbox.agents.integration import Edit, Integrated
from thurbox.agents.mail import MAIL_COMMANDS
from thurbox.agents.remarks import Remark
from thurbox.agents.shapes import (
    Conversation,
    LaunchRequest,
    Observation,
    Place,
    Rest,
    Setup,
    Transcript,
    View,
)
from thurbox.agents.trust import repository_of
from thurbox.errors import ThurboxError
from thurbox.hosts.scripts import script_beside
from thurbox.model import State, TurnEnd

_EVENTS = {
    "SessionStart": Edge.START,
    "BeforeAgent": Edge.PROMPT,
    "Notification": Edge.BLOCKED,
    "AfterTool": Edge.WORKING,
    "AfterAgent": Edge.DONE,  # Also after an API error, but not after Esc or a refused tool.
}
_MANIFEST = {"name": "thurbox", "version": "1.0.0", "description": "Reports state to thurbox"}
_TRUST_VARIABLE, _TRUST_COPY = "GEMINI_CLI_TRUSTED_FOLDERS_PATH", "thurbox-trusted-folders.json"
_SYSTEM_SETTINGS = {
    "GEMINI_CLI_SYSTEM_SETTINGS_PATH": "settings.json",
    "GEMINI_CLI_SYSTEM_DEFAULTS_PATH": "system-defaults.json",
}
_SYSTEM_FOLDERS = ("/etc/gemini-cli", "/Library/Application Support/GeminiCli")
_CANCELLED = "Request cancelled."
_FACTS = (
    r'^\{"sessionId":"[^"]+"|"kind":"subagent"|"lastUpdated":"[^"]+"|"summary":"([^"\\]|\\.)*"'
    r'|"type":"user","content":\[\{"text":"[^"\\]{1,80}'
)

# Earlier prompts are framed like the input box, but only the box has a footer right below it.
_TOP = r"^[▄─]{20,}\n "
_BOTTOM = r".*\n(?:(?:   .*)?\n)*[▀─]{20,}(?:\n +\S.*){0,20}\Z"
# A tool's output is boxed too, but offers no choice and names no key.
_DIALOG = r"^ ?│(?=.*(?:●|\b(?:[Ee]sc|Enter|Press)\b)).*+\n(?: ?│.*\n)*+ ?╰.*\Z"
_RESTARTING = r"^ Gemini CLI is restarting"
_BANNER = r"Gemini CLI v\d|^Tips for getting started"
_HISTORY = r"^(?:✦|✕| ?> \S)"

_DROPPED_FROM_PASTES = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
_MENTION = re.compile(r"""(?<!\\)@((?:[^\s,;!?()\[\]{}."'`]|\.(?=\S))+)""")
_PATHS_LIKE = script_beside(__file__, "paths_like")


class Gemini(ForksByCopy, Integrated):
    new_session_args = ("--session-id", "{id}")
    resume_args = ("--resume", "{id}")
    sleeps = True
    integrates_itself = True
    model_flag, short_model_flag = "--model=", "-m"
    account_variables = ("GEMINI_CLI_HOME",)
    login_variables = ("GEMINI_API_KEY",)
    login_files = (("GEMINI_CLI_HOME", "", ".gemini/oauth_creds.json"),)
    enter_pause = 0.3  # It takes an Enter right after a paste for one more line.
    rules = {  # noqa: RUF012
        "title_blocked": "^✋",
        "title_working": "^[✦⏲]",
        # The title says "Ready" under the trust and login dialogs too.
        "blocked": rf"{_DIALOG}|^ Chat Sessions \(\d+ total",
        "working": r"^ [⠁-⣿] ",
        "idle": rf"{_TOP}[>*!]{_BOTTOM}",
        "input": rf"{_TOP}[>*]{_BOTTOM}",
        "draft": rf"{_TOP}[>*](?!   (?:Type your|Press ')|\n[▀─]){_BOTTOM}",
        "question": r"^ ?╭.*\n(?: ?│.*\n)* ?╰.*\Z",
    }
    access_levels = access.LEVELS
    access_flags = access.FLAGS

    # Launching

    def prompt_args(self, request: LaunchRequest) -> list[str] | None:
        # It would run the prompt behind a trust dialog, whose answer restarts it, and then fail.
        return super().prompt_args(request) if self.prompt_flag else None

    def setup(self, place: Place, request: LaunchRequest) -> Setup:
        trust, mail = _trust(place, request), self._mail_policy(place, request)
        folders = [f"--include-directories={folder}" for folder in request.extra_dirs]
        extension = self.with_hooks(place, frozenset()).files.items()
        stale = {path: new for path, new in extension if new and new != place.host.read(path)}
        return Setup([*mail.args, *folders], trust.env, {**trust.files, **mail.files, **stale})

    def _mail_policy(self, place: Place, request: LaunchRequest) -> Setup:
        """Allow mail by a policy. --policy replaces the user's, so those are named again."""
        home, path = _home(place), f"{request.support_dir}/mail-policy.toml"
        settings = [f"{home}/settings.json", f"{place.cwd}/.gemini/settings.json"]
        for variable, name in _SYSTEM_SETTINGS.items():
            settings += [f"{folder}/{name}" for folder in _SYSTEM_FOLDERS]
            settings += filter(None, [place.env.get(variable)])
        found = place.host.run(["grep", "-ls", "policyPaths", *settings], check=False)
        if found.stdout or "," in home + path:
            return Setup()
        given = any(re.match("--policy(=|$)", word) for word in self.own_args(request))
        paths = [path] if given else [path, f"{home}/policies"]
        policy = (
            '[[rule]]\ntoolName = "run_shell_command"\ndecision = "allow"\npriority = 0\n'
            f"commandPrefix = {json.dumps(MAIL_COMMANDS)}\n"
        )
        return Setup([f"--policy={each}" for each in paths], files={path: policy.encode()})

    def copy(self, place: Place, source: str, request: LaunchRequest) -> str:
        """Import the chat with --session-file, and find the id that it was given."""
        file = _chat_file(place, source)
        if file is None:
            raise ThurboxError(f"{self.name} has not saved conversation {source}, so cannot fork")
        link = f"{request.support_dir}/{request.launch_id}.jsonl"
        place.host.make_dirs(request.support_dir)
        place.host.run(["ln", "-s", file, link])
        said = run_cli(self, place, ["--session-file", link, "--list-extensions"], check=False)
        place.host.remove(link)
        facts = rf'^\{{"sessionId":"[^"]+|/{request.launch_id}\.jsonl'
        for found in grep(place.host, _chats(place), "session-*.jsonl", facts).values():
            if found[-1].startswith("/"):
                return found[0].rpartition('"')[2]
        raise ThurboxError(f"{self.name} could not copy {source}: {said.complaint}")

    def equip(self, place: Place, request: LaunchRequest, equipment: Equipment) -> Setup:
        return access.equip(place, request, equipment)

    def skills_folder(self, place: Place) -> str:
        return f"{_home(place)}/skills"

    def choices_given(self, args: Sequence[str]) -> dict[str, str]:
        return choices.given(args)

    def with_choices(self, chosen: Mapping[str, str], args: Sequence[str]) -> list[str]:
        return choices.applied(chosen, args)

    def choices_shown(self, view: View) -> dict[str, str]:
        return choices.shown(view.screen())

    def lost_by_sleep(self, view: View, rest: Rest) -> str | None:
        return resting.what_would_be_lost(view, rest)

    # Typing

    def as_plain_text(self, text: str) -> str:
        # It drops a zero-width space before it looks for a command, but keeps a word joiner.
        plain = super().as_plain_text(_DROPPED_FROM_PASTES.sub("", text))
        return plain.replace("\u200b", "\u2060")

    def escape_mentions(self, place: Place, text: str) -> str:
        # For an @word that is no path, it would put the first file whose name has that word.
        names = {name.partition(":")[0] for name in _MENTION.findall(text)} - {""}
        if not names:
            return text
        words = "\n".join(name.rstrip("/") or name for name in names)
        alike = place.host.sh(_PATHS_LIKE, place.cwd, stdin=words.encode()).text
        paths, folded = set(alike.split("\n")), alike.lower()
        vague = {
            name
            for name in names
            if name.lower() in folded and f"./{posixpath.normpath(name)}" not in paths
        }
        return _MENTION.sub(lambda m: "\\" * (m[1].partition(":")[0] in vague) + m[0], text)

    # Reading

    def observe(self, view: View) -> Observation:
        # It draws its input box first, and only then finds that it has to ask, or to load.
        seen = super().observe(view)
        if seen.state is None and re.search(_RESTARTING, view.screen().text, re.M):
            return Observation(State.STARTING, "it is restarting")
        if seen.state in (None, State.IDLE) and view.starting and not self._has_loaded(view):
            return Observation(State.STARTING, "it is still loading")
        return seen

    def _has_loaded(self, view: View) -> bool:
        text, chat = view.screen().text, view.conversation_id
        bare = re.search(_BANNER, text, re.M) and not re.search(_HISTORY, text, re.M)
        return view.quiet and not (bare and chat and not self.is_unsaved(view.place, chat))

    def transcript(self, place: Place, conversation_id: str) -> Transcript | None:
        file = _chat_file(place, conversation_id)
        return _last_turn(newest_first(place.host, file)) if file else None

    def last_turn(self, view: View) -> Transcript | None:
        # Without hooks the bound chat may be an earlier one, so the screen has the last word.
        saved = super().last_turn(view)
        # What the model says is indented, so only the CLI writes in the first column.
        marks = re.findall(rf"^(?:✦|✕|ℹ {_CANCELLED}).*(?:\n  .+)*", view.screen().text, re.M)
        if marks and marks[-1][0] == "✕" and not (saved and saved.ending == TurnEnd.FAILED):
            return Transcript(ending=TurnEnd.FAILED, error=" ".join(marks[-1][1:].split()))
        return saved

    def conversation_file(self, place: Place, conversation_id: str) -> str | None:
        return _chat_file(place, conversation_id)

    def remarks_in(self, record: dict[str, Any]) -> Iterator[Remark]:
        return remarks_in(record)

    def conversations(self, place: Place) -> list[Conversation]:
        found = _catalogue(place, _chats(place), "session-*.jsonl").values()
        return list({conversation.id: conversation for conversation in found}.values())

    # The extension

    def hooks_path(self, place: Place) -> str:
        return f"{_extension(place)}/hooks/hooks.json"

    def with_hooks(self, place: Place, made: frozenset[str]) -> Edit:
        manifest = f"{_extension(place)}/gemini-extension.json"
        if place.host.kind(manifest) and not _is_ours(place):
            raise ThurboxError(f"{_extension(place)} is another extension; move it away first")
        hook = {"name": "thurbox", "type": "command"}
        hooks = {
            event: [{"hooks": [{**hook, "command": self.hook_command(edge)}]}]
            for event, edge in _EVENTS.items()
        }
        files = {manifest: _MANIFEST, self.hooks_path(place): {"hooks": hooks}}
        return Edit({path: json.dumps(value, indent=2).encode() for path, value in files.items()})

    def without_hooks(self, place: Place, made: frozenset[str]) -> Edit:
        names = ("/hooks/hooks.json", "/hooks", "/gemini-extension.json", "")
        files = [_extension(place) + name for name in names]
        return Edit(dict.fromkeys(files if _is_ours(place) else ()))


def _home(place: Place) -> str:
    return f"{place.env.get('GEMINI_CLI_HOME') or place.host.home}/.gemini"


def _extension(place: Place) -> str:
    return f"{_home(place)}/extensions/thurbox"


def _is_ours(place: Place) -> bool:
    manifest = read_object(place.host, f"{_extension(place)}/gemini-extension.json")
    return manifest.get("description") == _MANIFEST["description"]


def _trust(place: Place, request: LaunchRequest) -> Setup:
    """Give it a copy of the user's list that also has the worktrees of trusted repositories."""
    host, given = place.host, place.env.get(_TRUST_VARIABLE, "")
    inherited = given.endswith(_TRUST_COPY)  # from the session that started this one
    source = given if given and not inherited else f"{_home(place)}/trustedFolders.json"
    rules = read_object(host, source)
    # The longest rule that covers a folder decides.
    covered = [
        (host.resolve(posixpath.dirname(path) if level == "TRUST_PARENT" else path), level)
        for path, level in sorted(rules.items(), key=lambda rule: -len(rule[0]))
    ]

    def verdict(folder: str | None) -> bool | None:
        real = folder and host.resolve(folder)
        for root, level in covered:
            if real and root and f"{real}/".startswith(f"{root.rstrip('/')}/"):
                return level in ("TRUST_FOLDER", "TRUST_PARENT")
        return None

    folders = request.extra_dirs or [place.cwd]
    added = [f for f in folders if verdict(f) is None and verdict(repository_of(host, f))]
    if request.extra_dirs and all(f in added or verdict(f) for f in folders):
        added += [place.cwd] if verdict(place.cwd) is None else []
    if not added:
        return Setup(env={_TRUST_VARIABLE: source} if inherited else {})
    copy = f"{request.support_dir}/{_TRUST_COPY}"
    rules |= dict.fromkeys(added, "TRUST_FOLDER")
    return Setup(env={_TRUST_VARIABLE: copy}, files={copy: json.dumps(rules).encode()})


def _chats(place: Place) -> str:
    projects = read_object(place.host, f"{_home(place)}/projects.json").get("projects", {})
    return f"{_home(place)}/tmp/{projects.get(place.cwd)}/chats"


def _chat_file(place: Place, conversation_id: str) -> str | None:
    folder, pattern = f"{_home(place)}/tmp", f"*/chats/session-*-{conversation_id[:8]}.jsonl"
    found = _catalogue(place, folder, pattern).items()
    return next((f"{folder}/{name}" for name, c in found if c.id == conversation_id), None)


def _catalogue(place: Place, folder: str, pattern: str) -> dict[str, Conversation]:
    """The chats that have a prompt, by file. Every launch leaves a file, even without one."""
    catalogue = {}
    for name, matches in grep(place.host, folder, pattern, _FACTS).items():
        facts: dict[str, list[str]] = {}
        for match in matches:
            key, _, value = match.lstrip('{"').partition('":')
            facts.setdefault(key, []).append(value)
        texts = (value.rpartition('"')[2] for value in facts.get("type", ()))
        prompt = next((text for text in texts if not text.startswith("<session_context>")), None)
        if prompt and "sessionId" in facts and "kind" not in facts:
            title = json.loads(facts["summary"][-1]) if "summary" in facts else prompt
            updated = milliseconds(json.loads(facts["lastUpdated"][-1]))
            identity = json.loads(facts["sessionId"][0])
            catalogue[name] = Conversation(identity, title, place.cwd, updated)
    return catalogue


def _last_turn(records: Iterable[dict[str, Any]]) -> Transcript:
    turn, open_ended = Transcript(), True
    for record in records:
        kind, content = record.get("type"), record.get("content")
        turn = turn._replace(title=turn.title or record.get("$set", {}).get("summary"))
        if open_ended and kind == "error":
            turn, open_ended = turn._replace(ending=TurnEnd.FAILED, error=str(content)), False
        elif open_ended and (content == _CANCELLED or kind == "user"):
            turn, open_ended = turn._replace(ending=TurnEnd.INTERRUPTED), False
        elif kind == "gemini":
            if open_ended and not record.get("toolCalls"):
                parts = [{"text": content}] if isinstance(content, str) else content or ()
                reply = "".join(part.get("text", "") for part in parts)
                turn = turn._replace(ending=TurnEnd.DONE, reply=reply)
            return turn._replace(tokens=(record.get("tokens") or {}).get("total"))
    return turn


ADAPTER = Gemini
