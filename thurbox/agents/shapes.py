"""The values that pass between thurbox and a CLI's package."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

from thurbox.agents.equipment import Equipment
from thurbox.agents.screen import Screen
from thurbox.hosts.base import Host
from thurbox.model import State, TurnEnd

Mode = Literal["new", "resume", "fork"]
ShownState = Literal[State.STARTING, State.WORKING, State.BLOCKED, State.IDLE]

# In a launch's argument, this stands for the PATH that the program gets. No real one has a NUL.
SEARCH_PATH = "\0PATH"


def pinned_folder(support_dir: str) -> str:
    """Where a launch links the usual tools, if PATH has a folder that its agent can write."""
    return f"{support_dir}/pinned"


class LaunchRequest(NamedTuple):
    session_id: str
    launch_id: str
    cwd: str  # where the process starts
    repo_path: str
    support_dir: str  # private to the session, on its host
    cli_path: str  # thurbox-cli on that host
    env: Mapping[str, str]  # what the process will get
    mode: Mode = "new"
    conversation_id: str | None = None  # to resume, or to fork from
    blank: bool = False  # the conversation to resume has had no turn, so may never have been saved
    name: str | None = None  # only if the user gave one
    prompt: str | None = None
    args: Sequence[str] = ()
    command: Sequence[str] = ()
    extra_dirs: Sequence[str] = ()  # the real folders behind a workspace of links
    equipment: Equipment = Equipment()


class Launch(NamedTuple):
    argv: Sequence[str]
    env: Mapping[str, str] = {}  # additions
    files: Mapping[str, bytes] = {}  # to write first, with mode 0600
    conversation_id: str | None = None
    prompt_taken: bool = False  # if not, a prompt must be queued instead
    option_count: int = 0  # how many words after the program come before the conversation's


class Setup(NamedTuple):
    """What an adapter adds to a launch: hooks, a name, trust."""

    args: Sequence[str] = ()
    env: Mapping[str, str] = {}
    files: Mapping[str, bytes] = {}


class Place(NamedTuple):
    """Where a CLI runs and keeps its files."""

    host: Host
    env: Mapping[str, str]  # holds at least those of the account variables that are set
    cwd: str

    def folder(self, variable: str, below_home: str) -> str:
        return self.env.get(variable) or f"{self.host.home}/{below_home}"


class View(NamedTuple):
    """A running agent, from outside."""

    place: Place
    conversation_id: str | None
    pid: int
    title: str
    screen: Callable[[], Screen]  # captured on the first call
    starting: bool = False  # it has not been seen ready since its launch
    quiet: bool = False  # it has printed nothing for a second or two


class Rest(NamedTuple):
    """What thurbox knows of an agent that it may put to sleep."""

    given: Mapping[str, str]  # the choices that its launch's arguments made
    access: str | None  # the session's level
    seconds: float  # since its last turn


class Observation(NamedTuple):
    """What an agent's status file, title or screen says. No state means that it does not say."""

    state: ShownState | None = None
    source: str = ""
    question: str | None = None
    conversation_id: str | None = None
    title: str | None = None  # the CLI's name for the conversation


class Transcript(NamedTuple):
    """What the CLI has recorded of a conversation. All but the title is about its last turn."""

    title: str | None = None
    tokens: int | None = None  # in the context at the last reply
    reply: str | None = None
    ending: TurnEnd | None = None
    error: str | None = None


class Conversation(NamedTuple):
    id: str
    title: str | None
    cwd: str
    updated_at: int
