"""`session sleep` and `session wake`."""

import click

from thurbox.cli.framework import REF, core, find, verb
from thurbox.cli.output import show


@verb()
@click.argument("ref", type=REF)
def sleep(ref: str) -> None:
    """Free a resting agent's memory. It keeps its state, and a prompt wakes it."""
    from thurbox.ops.actions.sleep import sleep_session

    result = sleep_session(core(), find(ref))
    show(result, f"{result['name']} is asleep.")


@verb()
@click.argument("ref", type=REF)
def wake(ref: str) -> None:
    """Wake a sleeping agent, and wait until it is back."""
    from thurbox.ops.actions.sleep import wake_session

    result = wake_session(core(), find(ref))
    show(result, f"{result['name']} is awake.")
