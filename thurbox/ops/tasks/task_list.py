"""An old import path, until its last user has moved."""

from thurbox.store.tasks import mark_done as mark_done
