"""The form for a new session, or a task. `n`, Enter, Enter takes every default."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple, TypeVar

from thurbox.agents.registry import SHELL
from thurbox.errors import UsageError
from thurbox.ops.checkouts import repositories
from thurbox.ops.core import Core
from thurbox.ops.sessions import choices
from thurbox.ops.sessions.boxes.box_requests import box_choices
from thurbox.ops.sessions.request import SessionRequest, agent_and_model
from thurbox.tui.dialogs.access_fields import SHARED, AccessFields, checkout_options
from thurbox.tui.dialogs.choose import Choose
from thurbox.tui.dialogs.fields import Field, Pick, PickMany, Text
from thurbox.tui.dialogs.form import Form
from thurbox.tui.dialogs.paragraphs import Paragraphs
from thurbox.tui.dialogs.places import (
    PATH_ADVICE,
    folder_options,
    path_completer,
    selected_repositories,
)
from thurbox.tui.dialogs.typing import Option, ranked
from thurbox.tui.look import styled
from thurbox.tui.look.agents import no_agent_advice
from thurbox.tui.look.hints import Hint
from thurbox.tui.ui import Ui

T = TypeVar("T")

_IN_WORKTREE = Option("worktree", "New worktree", "on its own branch")
_IN_PLACE = Option("", "The folder itself", "edits your checkout")
_NOT_GIT = Option("plain", "The folder itself", "it is not a git repository")
_BOXES = {"container": "Container", "vm": "VM", "cluster": "Cluster"}
_LOGINS = (Option("", "Log in there"), Option("share", "Share the agent's login", "copies it in"))
_NAMED_FOR_YOU = Option("", "Named for you", "after the name or the prompt")
_DEFAULT_BASE = Option("", "The default branch")
_DEFAULT_AGENT = Option("", "The default")
_SEARCHED_CHARACTERS = 300


class Given(NamedTuple):
    """What an issue or a pull request has settled, so that the form does not ask."""

    host: str
    repo: str
    prompt_advice: str
    has_branch: bool = False
    needs_box: bool = False


class SessionForm(Form[T]):
    KEYS = Form.KEYS | {"ctrl+r": "earlier_prompts"}

    def __init__(
        self,
        ui: Ui,
        heading: str,
        verb: str,
        create: Callable[[SessionRequest], T],
        *,
        name: Text | None = None,
        more: Sequence[Field] = (),
        given: Given | None = None,
    ) -> None:
        """`create` runs off the UI thread. The selected session's repository is the default."""
        project = ui.view.project
        self._project = None if project and project.is_admin else project
        self._given = given
        self._near = [given.repo] if given else selected_repositories(ui)
        first = given.host if given else project.host if project else "local"
        hosts = sorted(ui.core.host_names(), key=lambda host: host != first)
        complete = path_completer(ui, lambda: self.host.value)
        self.repo = Pick(
            "Repository",
            folder_options(ui, self._near),
            advice=PATH_ADVICE,
            suggest=complete,
        )
        self.prompt = Paragraphs("Prompt")
        self.session_name = name or Text("Name", "", "Named for you")
        self.agent = Pick(
            "Agent",
            [_DEFAULT_AGENT],
            advice="For a model, type AGENT:MODEL. Define others in agents.toml",
            suggest=self.suggest_model,
        )
        self.place = Pick("Where", [_IN_WORKTREE, _IN_PLACE])
        self.login = Pick("Login", _LOGINS)
        self.branch = Pick(
            "Branch",
            [_NAMED_FOR_YOU],
            advice="Type a new branch's name, or pick one to carry on with",
            suggest=self._suggest_branch,
        )
        self.base = Pick(
            "Base", [_DEFAULT_BASE], advice="Where a new branch starts", suggest=self._suggest_base
        )
        self.host = Pick("Host", [Option(h, h) for h in hosts], advice="Add more in hosts.toml")
        self.repos = PickMany(
            "More repos", advice="Each gets a worktree: PATH[@BASE].", suggest=complete
        )
        self.folders = PickMany("More folders", advice="Used as they are.", suggest=complete)
        fields = [self.repo, self.prompt, self.session_name, self.agent, self.place, self.login]
        self.access_fields = AccessFields(ui)
        rare: list[Field] = [self.branch, self.base, self.host, self.repos, self.folders]
        if given:
            settled = [self.repo, self.session_name, self.host, self.branch]
            settled += [self.base, self.repos] * given.has_branch
            fields, rare = ([f for f in some if f not in settled] for some in (fields, rare))
        elif first != "local":
            fields.append(rare.pop(rare.index(self.host)))
        rare += self.access_fields.fields
        super().__init__(ui, heading, verb, [*fields, *more], self._prepare_request, rare)
        self._enable_fields()
        self._create = create
        self._loaded_host = self._loaded_repo = ""
        self._first_host = first
        self._branches_known = asyncio.Event()
        self._branches_known.set()

    def begin(self) -> None:
        super().begin()
        self.ui.run(self.access_fields.load())
        self.ui.run(self._apply_choice())

    def choosing(self) -> bool:
        return self.field is self.repo or super().choosing()

    def hints(self) -> list[Hint]:
        *hints, last = super().hints()
        is_writing = self.field is self.prompt and not self._busy
        return [*hints, *[Hint("earlier_prompts", "earlier", "Ctrl+R")] * is_writing, last]

    async def do_earlier_prompts(self) -> None:
        if not (prompts := await self.ui.read(choices.earlier_prompts)):
            self.say("No session has had a first prompt yet.")
            return
        lines = (" ".join(text[:_SEARCHED_CHARACTERS].split()) for text in prompts)
        options = [Option(text, line) for text, line in zip(prompts, lines, strict=True)]
        if text := await self.ui.ask(Choose(self.ui, "Earlier prompts", options)):
            self.field.leave()
            self.prompt.control.insert(text)
            self._go_to(self.prompt)

    def offer_agents(self, options: Sequence[Option]) -> None:
        """Offer the agents that the chosen host and repository have."""
        typed = self.agent.chosen
        is_kept = typed and ":" in typed.value and typed not in options
        self.agent.offer([*options, typed] if typed and is_kept else options)

    async def suggest_model(self, text: str) -> list[Option]:
        """For AGENT:MODEL, that model with each agent whose name the text begins."""
        start, _, model = text.partition(":")
        agents = [
            o for o in self.agent.options if ":" not in o.value and o.value not in ("", SHELL)
        ]
        chosen = (f"{option.value}:{model}" for option in ranked(agents, start) if model)
        return [Option(each, each) for each in chosen]

    def redraw(self) -> None:
        is_shell = self.agent.chosen is not None and self.agent.chosen.value == SHELL
        asked = self._given.prompt_advice if self._given else "What should it do?"
        self.prompt.control.placeholder = "A command. Optional" if is_shell else asked
        self.prompt.advice = "The shell runs this as a command" * is_shell
        super().redraw()

    async def accept(self) -> None:
        words = self.repo.query_text
        # A sentence that names no repository was meant for the next field.
        if self.field is self.repo and " " in words and not (self.repo.chosen or self.prompt.value):
            self.prompt.control.insert(words)
            self.repo.reset()
        await super().accept()
        if self.field is self.repo and self.repo.chosen:
            self._go_to(self.prompt)

    async def chose(self, field: Field) -> None:
        host = self.host.value
        if host != self._loaded_host:
            self._loaded_host = host
            # Keys wait for this machine's lists, so that typing ahead picks from them.
            if host == "local":
                await self._load_host(host)
            else:
                self.repo.offer(folder_options(self.ui, self._near * (host == self._first_host)))
                self._in_background(self._load_host(host))
        if self.repo.chosen and (repo := self.repo.chosen.value) != self._loaded_repo:
            self._loaded_repo = repo
            self._branches_known.clear()
            self._in_background(self._load_repository(host, repo))
        self._enable_fields()

    def _in_background(self, load: Awaitable[None]) -> None:
        async def showing() -> None:
            try:
                await load
            except Exception as error:
                if not self.answer.done():
                    self.complain(error)

        self.ui.run(showing())

    async def _load_host(self, host: str) -> None:
        core, run = self.ui.core, self.ui.read if host == "local" else self.ui.call
        paths, agents = await run(
            lambda: (choices.repository_choices(core, host), _agents(core, host))
        )
        if host == self._loaded_host and not self.answer.done():
            near = self._near * (host == self._first_host)
            for field in (self.repo, self.repos, self.folders):
                field.offer(folder_options(self.ui, [*near, *paths]))
            self.offer_agents([Option(name, name) for name in agents])
            self.say(no_agent_advice(agents), styled.WARNING)
            self.redraw()

    async def _load_repository(self, host: str, repo: str) -> None:
        core = self.ui.core

        def look() -> tuple[list[str], list[str], list[Option]]:
            agents = _agents(core, host, repo)
            return agents, repositories.branches(core, host, repo), _places(core, host, repo)

        try:
            agents, branches, places = await self.ui.call(look)
        finally:
            if repo == self._loaded_repo:
                self._branches_known.set()
        if (host, repo) == (self._loaded_host, self._loaded_repo) and not self.answer.done():
            options = [Option(name, name) for name in branches]
            self.offer_agents([Option(name, name) for name in agents])
            self.branch.offer([_NAMED_FOR_YOU, *options])
            self.base.offer([_DEFAULT_BASE, *options])
            sessions = list(self.ui.overview.sessions.values())
            places += checkout_options(sessions, host, repo)
            if self._given and self._given.has_branch:
                own = [_IN_WORKTREE] * (not self._given.needs_box)
                places = [*own, *(place for place in places if ":" in place.value)]
            self.place.offer(places)
            self._enable_fields()
            self.redraw()

    def _enable_fields(self) -> None:
        place = self.place.chosen
        in_box = place is not None and ":" in place.value
        usable = dict.fromkeys(
            (self.branch, self.base, self.repos), in_box or place == _IN_WORKTREE
        )
        for field, is_usable in {**usable, self.login: in_box, self.folders: not in_box}.items():
            field.disabled = not is_usable and field is not self.field
        self.login.display = not self.login.disabled

    async def _suggest_branch(self, text: str) -> list[Option]:
        await self._branches_known.wait()
        exists = any(option.value == text for option in self.branch.options)
        return [] if exists else [Option(text, text, "new branch")]

    async def _suggest_base(self, text: str) -> list[Option]:
        await self._branches_known.wait()
        return [] if ranked(self.base.options, text) else [Option(text, text, "a tag or commit")]

    def _prepare_request(self) -> Callable[[], T]:
        if not self.repo.value:
            raise UsageError("choose a repository, or type a folder's path")
        project, (kind, _, image) = self._project, self.place.value.partition(":")
        worktree = kind in (_IN_WORKTREE.value, *_BOXES)
        # A repository can be in several projects, and a project can be still without one.
        if project and project.repos and self.repo.value not in project.repos:
            project = None
        # With nothing to choose from, a shell is not taken to be what the prompt is for.
        chosen = self.agent.value if len(self.agent.options) > 1 else ""
        agent, model = agent_and_model(chosen) if chosen else (None, None)
        request = SessionRequest(
            repo_path=self.repo.value,
            prompt=self.prompt.value if self.prompt.value.strip() else None,
            name=self.session_name.value or None,
            agent=agent,
            model=model,
            host=self.host.value,
            worktree=worktree,
            add_dir=[] if image else self.folders.values,
            container=image if kind == "container" else None,
            vm=image if kind == "vm" else None,
            cluster=image if kind == "cluster" else None,
            share_login=bool(image and self.login.value),
            project=project.id if project and project.host == self.host.value else None,
        )
        if worktree:
            request.worktree_branch = self.branch.value or None
            request.base_branch = self.base.value or None
            request.add_repo = self.repos.values
        if kind.startswith(SHARED):
            request.checkout = kind.removeprefix(SHARED)
        self.access_fields.fill(request)

        def create() -> T:
            made = self._create(request)
            choices.remember_agent(chosen)
            return made

        return create


def _agents(core: Core, host: str, repo: str | None = None) -> list[str]:
    return choices.with_recent_agents(choices.agent_choices(core, host, repo))


def _places(core: Core, host: str, repo: str) -> list[Option]:
    if not repositories.locate(core, host, repo).is_git:
        return [_NOT_GIT]
    boxes = [
        Option(f"{kind}:{image}", f"{_BOXES[kind]}: {image}", "isolated, on its own branch")
        for kind, images in (box_choices(core) if host == "local" else {}).items()
        for image in images
    ]
    return [_IN_WORKTREE, _IN_PLACE, *boxes]
