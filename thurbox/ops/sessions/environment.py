"""An old import path, until its last user has moved."""

from thurbox.ops.environment import inherited as inherited
