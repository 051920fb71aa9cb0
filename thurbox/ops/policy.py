"""Who may do what to whom: one table for the CLI, MCP and the relay. No row, no permission.

This guards against accidents. An agent that can run any command can get round it.
"""

from enum import Enum, IntEnum
from typing import NamedTuple, cast

from thurbox.agents.equipment import Access, exceeds
from thurbox.agents.registry import COMMAND, SHELL
from thurbox.errors import Refused
from thurbox.ops.agents import agent_of
from thurbox.ops.core import Core
from thurbox.store.admin import OWN_SERVER
from thurbox.store.prompts import Prompt
from thurbox.store.review import Comment
from thurbox.store.sessions import Project, Session
from thurbox.store.tasks import Schedule, Task

# What an action is done to. A prompt, a schedule or a comment stands for its session.
Target = Session | Prompt | Schedule | Comment | Task | Project


class Verdict(IntEnum):
    """In order of strictness."""

    YES = 0
    REQUEST = 1  # It is put to the operator.
    NO = 2


YES, REQUEST, NO = Verdict


class Verdicts(NamedTuple):
    """One for each kind of calling session. The operator may do all that has a row."""

    no_level: Verdict
    read_only: Verdict
    ask_or_edit: Verdict
    full: Verdict = YES


class Scope(Enum):
    """The targets for which a rule is milder."""

    OWN = "its own"  # itself, the sessions that it started or leads, and their tasks
    NO_MORE_ACCESS = "an agent with no more access"


class Rule(NamedTuple):
    title: str  # for docs/access.md
    verdicts: Verdicts
    scope: Scope | None = None
    in_scope: Verdicts = Verdicts(YES, YES, YES)


READING = Rule("Reading", Verdicts(YES, YES, YES))
ANYONE = Rule("Open to all", Verdicts(YES, YES, YES))
AS_ITSELF = Rule("Speaking for a session", Verdicts(YES, NO, NO), Scope.OWN)
PROMPTING = Rule("Prompting", Verdicts(YES, NO, NO), Scope.NO_MORE_ACCESS)
UNCHECKED = Rule("Running what no CLI has checked", Verdicts(YES, NO, NO))
WRITING = Rule("Changing what all sessions share", Verdicts(YES, NO, YES))
TIDYING = Rule("Changing a session's lists", Verdicts(YES, NO, YES), Scope.OWN)
DISRUPTING = Rule("Disrupting a session", Verdicts(REQUEST, NO, REQUEST), Scope.OWN)
REWRITING = Rule(
    "Changing a session's files", Verdicts(REQUEST, NO, REQUEST), Scope.OWN, Verdicts(YES, NO, YES)
)
DELETING_A_PROJECT = Rule("Deleting a project", Verdicts(REQUEST, NO, REQUEST))
APPROVING = Rule("Approving", Verdicts(REQUEST, REQUEST, REQUEST))
FULL = Rule("Needing full access", Verdicts(NO, NO, NO))
OPERATOR = Rule("Deciding for the operator", Verdicts(NO, NO, NO, full=NO))

# A key is an action, or a case of one that the action checks as well. The strictest rule wins.
TABLE: dict[str, tuple[Rule, ...]] = {
    # What a new session may be given is worked out in `limits`, and where it may work in `sharing`.
    "session create": (ANYONE,),
    "session create --pr (from a fork)": (OPERATOR,),
    "session fork": (ANYONE,),
    "session import": (ANYONE,),
    "session import (list)": (READING,),
    "session list": (READING,),
    "session get": (READING,),
    "session capture": (READING,),
    "session explain": (READING,),
    "session wait": (READING,),
    "session wait (for several)": (READING,),
    "session signal": (AS_ITSELF,),
    "session send": (PROMPTING,),
    "session send (to several)": (ANYONE,),  # and `session send` for each
    "session continue": (PROMPTING,),
    "session continue --all": (ANYONE,),  # and `session continue` for each
    "session send --raw": (UNCHECKED,),
    "session loop": (PROMPTING,),
    "session loop --check": (UNCHECKED,),
    "session loop (without auto_check)": (UNCHECKED,),  # The agent may have rewritten the check.
    "session exec": (UNCHECKED,),
    "session attach": (UNCHECKED,),
    "session keys": (APPROVING,),
    "question list": (READING,),
    "question answer": (APPROVING,),
    "session rename": (DISRUPTING,),
    "session stop": (DISRUPTING,),
    "session sleep": (ANYONE,),  # It loses nothing, and any prompt undoes it.
    "session wake": (ANYONE,),
    "session restart": (DISRUPTING,),
    "session restart --all": (ANYONE,),  # and `session restart` for each
    "session link": (DISRUPTING,),
    "session link (list)": (READING,),
    "session delete": (DISRUPTING,),
    "session delete --merged": (ANYONE,),  # and `session delete` for each
    "session snooze": (FULL,),  # It hides a session from the operator.
    "session restore": (TIDYING,),
    "session purge": (OPERATOR,),
    "session sync": (REWRITING,),
    "session revert": (REWRITING,),
    "session base": (REWRITING,),
    "session checkpoints": (READING,),
    "session fetch": (WRITING,),
    "service list": (READING,),
    "service logs": (READING,),
    "service start": (TIDYING,),
    "service start (without auto_check)": (UNCHECKED,),  # A dev server runs the agent's work.
    "service stop": (DISRUPTING,),
    "review list": (READING,),
    "review show": (READING,),
    "review read": (ANYONE,),  # Each caller has marks of its own.
    "review push": (APPROVING,),
    "review approve": (APPROVING,),
    "review approve (several)": (ANYONE,),  # Each is checked as `review approve`.
    "review queue": (READING,),
    "review log": (READING,),
    "review cancel": (FULL,),
    "review comment": (PROMPTING,),  # It becomes part of a prompt, whoever sends that.
    "review comments": (READING,),
    "review uncomment": (TIDYING,),
    "review send-back": (PROMPTING,),
    "review fix": (PROMPTING,),
    "review check": (ANYONE,),
    "review check (without auto_check)": (UNCHECKED,),
    "review discard": (REWRITING,),
    "review drop": (REWRITING,),
    "review undo": (REWRITING,),
    "review undo (of an approval)": (FULL,),
    "review undo --revert": (APPROVING,),
    "watch": (READING,),
    "usage": (READING,),
    "quota": (READING,),
    "search": (READING,),
    "digest": (READING,),
    "prompt list": (READING,),
    "prompt edit": (PROMPTING, TIDYING),
    "prompt edit (a raw one)": (UNCHECKED,),
    "prompt release": (PROMPTING, TIDYING),
    "prompt cancel": (TIDYING,),
    "schedule create": (PROMPTING,),
    "schedule create --raw": (UNCHECKED,),
    "schedule list": (READING,),
    "schedule get": (READING,),
    "schedule cancel": (TIDYING,),
    # Mail's wake-up is no prompting, since it has no body.
    "message send": (ANYONE,),
    "message send --from": (AS_ITSELF,),
    "message send --task": (AS_ITSELF,),
    "message reply": (ANYONE,),
    "message inbox": (AS_ITSELF,),
    "message prune": (WRITING,),
    "task create": (ANYONE,),
    "task create --session": (PROMPTING,),
    "task create (its issue)": (READING,),
    "task run": (ANYONE,),
    "task run --now": (TIDYING,),
    "task run (for a session)": (PROMPTING,),
    "task list": (READING,),
    "task show": (READING,),
    "task edit": (TIDYING,),
    "task edit (its words)": (PROMPTING,),
    "task remove": (TIDYING,),
    "task compare": (READING,),
    "task compare --check": (ANYONE,),  # and `review check` for each
    "task diff": (READING,),
    "task diff (its files)": (READING,),
    "task pick": (TIDYING,),  # and `session delete` for each of the others
    "task unpick": (TIDYING,),  # and `session restore` for each
    "project list": (READING,),
    "project get": (READING,),
    "project create": (ANYONE,),
    "project update": (WRITING,),
    "project delete": (DELETING_A_PROJECT,),
    "project restore": (WRITING,),
    "project trust": (OPERATOR,),
    "request list": (READING,),
    "request show": (READING,),
    "request approve": (OPERATOR,),
    "request deny": (OPERATOR,),
    # `mcp-server` and `skill` have the verbs of `role`.
    "role list": (READING,),
    "role get": (READING,),
    "role add": (FULL,),
    "role edit": (FULL,),
    "role remove": (FULL,),
    "role set": (FULL,),
    "containerfile list": (READING,),
    "containerfile get": (READING,),
    "containerfile set": (FULL,),
    "containerfile delete": (FULL,),
    "vm list": (READING,),
    "vm get": (READING,),
    "vm-image list": (READING,),
    "vm-image download": (FULL,),
    "vm-image delete": (FULL,),
    "agent list": (READING,),
    "host list": (READING,),
    "host check": (ANYONE,),
    "host login": (OPERATOR,),
    "host accept": (OPERATOR,),
    "integrations install": (WRITING,),
    "integrations uninstall": (WRITING,),
    "lead-skill install": (WRITING,),
    "lead-skill show": (READING,),
    "editor get": (READING,),
    "editor set": (FULL,),
    "config validate": (READING,),
    "config show": (READING,),
    "doctor": (READING,),
    "doctor --deep": (UNCHECKED,),
    "version": (READING,),
    # Only the dashboard has these.
    "dashboard issues": (OPERATOR,),
    "dashboard pull requests": (OPERATOR,),
    "dashboard move": (OPERATOR,),
    "dashboard reorder": (OPERATOR,),
    "dashboard shell": (OPERATOR,),
    "dashboard editor": (OPERATOR,),
    "dashboard editor at line": (OPERATOR,),
    "dashboard mark read": (OPERATOR,),
    "dashboard edit file": (OPERATOR,),
    "dashboard comment": (OPERATOR,),
    "dashboard edit comment": (OPERATOR,),
    "dashboard theme": (OPERATOR,),
    "dashboard open project": (OPERATOR,),
}

# All that a session on another host may call, and then only about that host's sessions.
RELAYED = (
    *("message send", "message reply", "message inbox"),
    *("session get", "session capture", "session signal", "service logs", "version"),
)


class Caller(NamedTuple):
    """A session that is asking."""

    session: Session | None  # None if this store does not have it
    level: Access
    is_held: bool = False  # It was given a level below full. Otherwise its CLI decides.

    @property
    def described(self) -> str:
        name = self.session.name if self.session else "the calling session"
        if self.is_held or self.level == "full":
            return f"{name} has {self.level} access"
        return f"{name} was started without --access, and counts as `{self.level}`"

    def among(self, verdicts: Verdicts) -> Verdict:
        """The verdict for its kind of caller."""
        if self.level == "full":
            return verdicts.full
        if not self.is_held:
            return verdicts.no_level
        return verdicts.read_only if self.level == "read-only" else verdicts.ask_or_edit


def rules_of(row: str) -> tuple[Rule, ...]:
    if row not in TABLE:
        raise Refused(f"`{row}` has no row in thurbox's policy, so nobody may do it")
    return TABLE[row]


def is_for_anyone(row: str) -> bool:
    return rules_of(row) in ((READING,), (ANYONE,))


def reading_commands() -> list[str]:
    """The verbs of thurbox-cli that change nothing, whatever their arguments."""
    verbs = [row for row, rules in TABLE.items() if rules == (READING,) and "(" not in row]
    verbs = [verb for verb in verbs if not any(row.startswith(f"{verb} --") for row in TABLE)]
    of_roles = [verb.removeprefix("role") for verb in verbs if verb.startswith("role ")]
    return verbs + [noun + verb for noun in ("mcp-server", "skill") for verb in of_roles]


def check(core: Core, row: str, target: Target | None = None) -> Verdict:
    """Raise if the caller may not do this. Otherwise say whether it must ask first."""
    rules = rules_of(row)
    if core.caller_id is None:
        return YES
    return max(_check_rule(core, row, rule, target) for rule in rules)


def require(core: Core, row: str, target: Target | None = None) -> None:
    """Raise unless the caller may do this at once."""
    if check(core, row, target) != YES:
        raise Refused(f"`{row}` needs the operator's approval; ask the operator")


def caller_of(core: Core) -> Caller | None:
    """The session that is asking, or None for the operator."""
    if core.caller_id is None:
        return None
    session: Session | None = Session.get_or_none(Session.id == core.caller_id)
    if session is None:
        return Caller(None, "ask")
    if level := level_of(core, session):
        return Caller(session, level, is_held=level != "full")
    # Nothing holds a plain program back, but it was not trusted with full access either.
    return Caller(session, "edit" if session.agent in (SHELL, COMMAND) else "ask")


def held_level(core: Core) -> Access | None:
    """The level that the caller is held to, which is the most that it may prompt."""
    caller = caller_of(core)
    return caller.level if caller and caller.is_held else None


def level_of(core: Core, session: Session) -> Access | None:
    """The level that a session has by --access, its role or its arguments. Admin's is full."""
    if OWN_SERVER in session.mcp_servers:
        return "full"
    if session.access:
        return cast("Access", session.access)
    agent = agent_of(core, session)
    return agent.level_set_by([*agent.args, *session.agent_args])


def why_out_of_reach(core: Core, session: Session, level: Access) -> str | None:
    """Why a caller that is held to `level` may not prompt this session, if it may not."""
    if session.agent in (SHELL, COMMAND):
        return "is no agent"  # It would run the text as a command.
    has = level_of(core, session)
    if not exceeds(has or "edit", level):
        return None
    return f"has {has} access" if has else "has no level, and counts as `edit`"


def _check_rule(core: Core, row: str, rule: Rule, target: Target | None) -> Verdict:
    if rule.scope and target is None:
        raise Refused(f"`{row}` was given no target, so thurbox's policy refuses it")
    if isinstance(target, Prompt | Schedule | Comment):
        target = Session.get_by_id(target.session_id)
    is_own = rule.scope == Scope.OWN and _is_own(core, target)
    verdicts = rule.in_scope if is_own else rule.verdicts
    # Mail and signals get no further, so they work even while agents.toml has a mistake.
    if not any(verdicts) or (caller := caller_of(core)) is None:
        return YES
    if (verdict := caller.among(verdicts)) != NO:
        return verdict
    if rule == OPERATOR:
        raise Refused(f"{row} is for the operator; it is refused from inside a session")
    if rule == FULL:
        raise Refused(f"`{row}` needs full access, but {caller.described}; ask the operator")
    doing = f"use `{row}`"
    if rule.scope == Scope.NO_MORE_ACCESS and isinstance(target, Session):
        if not (why := why_out_of_reach(core, target, caller.level)):
            return caller.among(rule.in_scope)
        doing = f"prompt {target.name}, which {why}"
    elif isinstance(target, Task):
        doing += f" for task {target.id}, which is not its own"
    elif isinstance(target, Session) and rule.scope and caller.among(rule.in_scope) != NO:
        doing += f" for {target.name}, which it neither started nor leads"
    raise Refused(f"{caller.described}, so it cannot {doing}; ask the operator")


def _is_own(core: Core, target: Target | None) -> bool:
    if isinstance(target, Task):
        worker = Session.get_or_none(Session.id == target.session_id)
        return core.caller_id == target.creator_id or _is_own(core, worker)
    if isinstance(target, Session):
        return core.caller_id in (target.id, target.creator_id, target.parent_id)
    return False
