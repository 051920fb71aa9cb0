"""An old import path, until its last user has moved."""

from thurbox.ops.sessions.boxes.lifecycle import folder_of as folder_of
