import asyncio
import time
from itertools import chain, repeat

TIMEOUT = 30


def until(condition, timeout=TIMEOUT, explain=None, pauses=None):
    """Poll until `condition()` is truthy, and return it. `explain()` adds to the failure."""
    deadline, pauses = time.monotonic() + timeout, pauses or _pauses()
    while not (value := condition()):
        _check(deadline, condition, explain)
        time.sleep(next(pauses))
    return value


def eagerly(condition, timeout=TIMEOUT):
    """`until`, for a wait that is timed, or for what soon passes."""
    return until(condition, timeout, pauses=repeat(0.02))


async def eventually(condition, timeout=TIMEOUT, explain=None):
    """`until`, for a test that shares its event loop with the app."""
    deadline, pauses = time.monotonic() + timeout, _pauses()
    while not (value := condition()):
        _check(deadline, condition, explain)
        await asyncio.sleep(next(pauses))
    return value


def _pauses():
    """Looking often would take the processor from what is waited for."""
    return chain((0.02, 0.03, 0.05, 0.07), repeat(0.1))


def _check(deadline, condition, explain):
    __tracebackhide__ = True
    if time.monotonic() > deadline:
        raise AssertionError(f"never came true: {condition}\n{explain() if explain else ''}")
