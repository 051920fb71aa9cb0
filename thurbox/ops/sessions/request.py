"""What can be asked of `session create`, as flags or as a line of a batch file."""

import re

import msgspec

from thurbox.agents.equipment import Access
from thurbox.config.typed_toml import locate_problem
from thurbox.errors import ThurboxError, UsageError
from thurbox.hosts.local import LOCAL

MAX_BATCH = 1000
MAX_BATCH_BYTES = 64 * 1024 * 1024


class SessionRequest(msgspec.Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    name: str | None = None
    repo_path: str | None = None  # by default the caller's folder, or a remote host's home
    host: str = LOCAL
    container: str | None = None  # a template
    vm: str | None = None  # an image
    cluster: str | None = None  # a name from hosts.toml
    share_login: bool = False
    agent: str | None = None
    model: str | None = None
    agent_arg: list[str] = []
    command: list[str] = []
    prompt: str | None = None
    worktree: bool = False  # a worktree on a branch that thurbox names
    worktree_branch: str | None = None
    base_branch: str | None = None
    pr: str | None = None  # the number or URL of a pull request, whose branch it works on
    trust_fork: str | None = None  # that one's commit, if it is from a fork
    add_repo: list[str] = []
    add_dir: list[str] = []
    parent: str | None = None
    project: str | None = None
    checkout: str | None = None  # the session whose checkout it works in, or "self"
    access: Access | None = None
    role: str | None = None
    mcp_server: list[str] = []
    skill: list[str] = []

    # Not flags: set by `fork` and `import`.
    conversation_id: str | None = None
    fork_of: str | None = None  # the id of the session whose conversation and work it takes

    @property
    def is_equipped(self) -> bool:
        return bool(self.access or self.role or self.mcp_server or self.skill)

    @property
    def boxes(self) -> list[str]:
        """The template, image or cluster of each box that it asks for."""
        return [name for name in (self.container, self.vm, self.cluster) if name is not None]

    @property
    def wants_box(self) -> bool:
        return bool(self.boxes)

    @property
    def wants_worktree(self) -> bool:
        return (
            self.wants_box
            or self.worktree
            or self.worktree_branch is not None
            or bool(self.add_repo)
        )


def agent_and_model(text: str) -> tuple[str, str | None]:
    """Split AGENT[:MODEL]. A model's name may have colons of its own."""
    agent, colon, model = text.partition(":")
    if not agent or (colon and not model):
        raise UsageError(f"{text!r} is not AGENT or AGENT:MODEL, such as claude:opus")
    return agent, model or None


def parse_batch(source: str, content: bytes) -> list[SessionRequest]:
    requests: list[SessionRequest] = []
    # Not split into lines, which for a flood of empty ones would take much time and memory.
    for line in re.finditer(rb"\S[^\r\n]*", content):
        if len(requests) == MAX_BATCH:
            raise ThurboxError(f"{source}: more than the limit of {MAX_BATCH} sessions")
        try:
            requests.append(_parse_line(line[0]))
        except UsageError as problem:
            number = content.count(b"\n", 0, line.start()) + 1
            raise UsageError(f"{source}:{number}: {problem}") from None
    return requests


def _parse_line(line: bytes) -> SessionRequest:
    advice = "write one JSON object a line, in UTF-8"
    if line.startswith(b"["):
        raise UsageError(f"this is an array; {advice}, as `jq -c '.[]'` does")
    try:
        request = msgspec.json.decode(line, type=SessionRequest)
    except msgspec.ValidationError as error:
        path, problem = locate_problem(error, SessionRequest)
        raise UsageError(f"{path[0]}: {problem}" if path else f"{problem}; {advice}") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise UsageError(f"{error}; {advice}") from None
    if request.conversation_id or request.fork_of:
        raise UsageError("a batch makes new conversations; see `session import` and `session fork`")
    return request
