"""An image that is dropped on, or pasted into, the pane of a session on another host.

The agent there can see neither this machine's files nor its clipboard. So the image is copied over,
and its path there is pasted instead, which the agent attaches.
"""

import os
import shlex
from typing import NamedTuple

from thurbox.agents.images import paths_dropped
from thurbox.hosts import desktop
from thurbox.ops.agents import agent_of
from thurbox.ops.core import Core
from thurbox.ops.prompts.images import copy_over, dropped_here, read_image
from thurbox.store.sessions import Session


class Pastes(NamedTuple):
    """What to paste in place of the operator's input. With no texts, that input goes as it is."""

    texts: list[str]
    pause: float = 0  # Seconds before the agent takes keys again.


def may_be_images(pasted: str) -> bool:
    """Whether a paste is worth `bring_over`. A terminal pastes an image as no text at all."""
    return not pasted or bool(paths_dropped(pasted))


def bring_over(core: Core, session: Session, pasted: str) -> Pastes:
    """Copy the images that a paste names to the session's host; for no text, the clipboard's."""
    agent = agent_of(core, session)
    if pasted:
        images = [(os.path.basename(path), read_image(path)) for path in dropped_here(pasted)]
    else:
        # To a shell or an editor, Ctrl+V means something else.
        image = desktop.clipboard_image(core.host()) if agent.adapter else None
        images = [("pasted.png", image)] if image else []
    texts = [shlex.quote(copy_over(core, session, name, image)) for name, image in images]
    return Pastes(texts, agent.pause_before_enter(texts[-1]) if texts else 0)
