"""An old import path, until its last user has moved."""

from thurbox.ops.plain_text import as_typed as as_typed
from thurbox.ops.prompts.queue import check_text as check_text
from thurbox.ops.prompts.queue import sent_object as sent_object
from thurbox.ops.prompts.sending import Sent as Sent
from thurbox.ops.prompts.sending import send as send
