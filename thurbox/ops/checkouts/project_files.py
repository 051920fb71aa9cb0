"""An old import path, until its last user has moved."""

from thurbox.ops.project_files import last_trusted as last_trusted
from thurbox.ops.project_files import read_project_file as read_project_file
from thurbox.ops.sessions.trust import trust_project as trust_project
