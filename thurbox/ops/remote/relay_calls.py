"""What a call from another host may do. All of it, even whom it claims to be from, is untrusted."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from thurbox.errors import NotFound, ThurboxError
from thurbox.ops.core import Core
from thurbox.ops.mailbox import can_be_woken, post, refuse_if_full, unclaim
from thurbox.ops.policy import RELAYED
from thurbox.ops.refs import find_session
from thurbox.store.database import db
from thurbox.store.mail import Message
from thurbox.store.sessions import Session
from thurbox.store.tasks import Task
from thurbox.store.values import Value, get_value, set_value

MAX_CALL_BYTES = 256 * 1024
ASK_AGAIN = 75  # As an exit code: no mail yet. The output is how many seconds to wait for some.

Rule = Callable[[str, Any], bool]


class Call(NamedTuple):
    session_id: str
    waited: int  # seconds, in earlier attempts
    on_terminal: bool
    argv: list[str]
    stdin: bytes


class Answer(NamedTuple):
    code: int
    output: str
    errors: str
    claimed: Sequence[int] = ()  # the messages that it marked as read


def _anything(host: str, value: object) -> bool:
    return True


def _own_session(host: str, ref: str) -> bool:
    with suppress(NotFound):
        return find_session(ref, deleted=True).host == host
    return False


def _own_task(host: str, task_id: int) -> bool:
    task = Task.get_or_none(Task.id == task_id)
    return bool(task and task.session_id and _own_session(host, task.session_id))


def _own_message(host: str, message_id: int) -> bool:
    message = Message.get_or_none(Message.id == message_id)
    return bool(message and _own_session(host, message.to_session_id))


def _free(*names: str) -> dict[str, Rule]:
    return dict.fromkeys(names, _anything)


# The arguments of the verbs in `policy.RELAYED`. One that is added later is refused.
_ARGUMENTS: dict[str, dict[str, Rule]] = {
    "message send": {
        "sender": _own_session,
        "task": _own_task,
        **_free("to", "kind", "body", "no_wake"),
    },
    "message reply": {"message_id": _own_message, **_free("kind", "body", "no_wake")},
    "message inbox": {
        "ref": _own_session,
        **_free("claim", "everything", "limit", "wait", "timeout"),
    },
    "session get": {"ref": _own_session},
    "session capture": {"ref": _own_session, **_free("lines", "ansi")},
    "service logs": {"ref": _own_session, **_free("name", "lines", "ansi")},
    "session signal": {"ref": _own_session, **_free("state")},
}


def parse_call(host: str, content: bytes) -> Call:
    """Decode a call, and check that it comes from one of the host's sessions."""
    if len(content) > MAX_CALL_BYTES:
        raise ThurboxError("the call is over the limit of 256 KiB; put the text in a file")
    try:
        session_id, waited, terminal, count, rest = content.split(b"\0", 4)
        *words, stdin = rest.split(b"\0", int(count))
        argv = [word.decode() for word in words]
        call = Call(session_id.decode(), int(waited), bool(terminal), argv, stdin)
    except (ValueError, OverflowError):
        raise ThurboxError("the call is damaged, or its text is not valid UTF-8") from None
    if not Session.select().where(Session.id == call.session_id, Session.host == host).exists():
        raise ThurboxError(f"THURBOX_SESSION names no session of host {host}")
    return call


def allowed_verb(words: Collection[str]) -> str:
    """The verb that a command line begins with."""
    for verb in RELAYED:
        if list(words)[: len(verb.split())] == verb.split():
            return verb
    raise ThurboxError(f"on another host, thurbox-cli has only: {', '.join(RELAYED)}")


def check_arguments(host: str, verb: str, arguments: Mapping[str, Any]) -> None:
    for name, value in arguments.items():
        if value is None or value is False or value == ():
            continue
        if not (rule := _ARGUMENTS.get(verb, {}).get(name)):
            raise ThurboxError(f"from another host, `{verb}` does not take {name}")
        if not rule(host, value):
            raise ThurboxError(f"{value!r} does not belong to a session of host {host}")


class Receipts:
    """The answers to calls that changed the store, kept until their callers have them."""

    def __init__(self, host: str) -> None:
        self._prefix = f"relay:{host}:"

    def get(self, name: str) -> Answer | None:
        saved = get_value(self._prefix + name)
        return Answer(*saved) if saved else None

    def once(self, name: str, work: Callable[[], Answer]) -> Answer:
        """Do `work` unless this call has a receipt already, and return the answer.

        `work` may only use the store: its changes and its receipt are one transaction.
        """
        with db.atomic():
            if answer := self.get(name):
                return answer
            unread = _unread()
            answer = work()._replace(claimed=sorted(unread - _unread()))
            set_value(self._prefix + name, list(answer))
        return answer

    def take_back(self, name: str) -> None:
        """Make unread again the mail that a call claimed, since its caller never heard it."""
        with db.atomic():
            if (answer := self.get(name)) and answer.claimed:
                unclaim(answer.claimed)
                set_value(self._prefix + name, list(answer._replace(claimed=())))

    def keep_only(self, names: Collection[str]) -> None:
        """Delete the receipts of all other calls."""
        ours = Value.select(Value.key).where(Value.key.between(self._prefix, self._prefix + "~"))
        if spent := [key for key in ours.scalars() if key.split(":")[2].rstrip("!") not in names]:
            Value.delete().where(Value.key.in_(spent)).execute()


def _unread() -> set[int]:
    return set(Message.select(Message.id).where(Message.read_at.is_null()).scalars())


def bounce(core: Core, host: str, name: str, content: bytes, answer: Answer) -> None:
    """Tell a sender, who was promised that its mail would go, that it was refused after all."""

    def tell() -> Answer:
        body = f"`thurbox-cli {' '.join(call.argv)[:2000]}` failed: {answer.errors.strip()[:2000]}"
        sender = find_session(call.session_id)
        refuse_if_full(sender)
        post(sender, "undelivered", body, None, None, can_be_woken(core, sender))
        return answer

    with suppress(ThurboxError):
        call = parse_call(host, content)
        if answer.code and "message" in call.argv and "inbox" not in call.argv:
            Receipts(host).once(f"{name}!", tell)
