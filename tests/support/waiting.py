import asyncio
import time

TIMEOUT = 30


def until(condition, timeout=TIMEOUT, explain=None):
    """Poll until `condition()` is truthy, and return it. `explain()` adds to the failure."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        _check(deadline, condition, explain)
        time.sleep(0.02)
    return value


async def eventually(condition, timeout=TIMEOUT, explain=None):
    """`until`, for a test that shares its event loop with the app."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        _check(deadline, condition, explain)
        await asyncio.sleep(0.02)
    return value


def _check(deadline, condition, explain):
    __tracebackhide__ = True
    if time.monotonic() > deadline:
        raise AssertionError(f"never came true: {condition}\n{explain() if explain else ''}")
