"""thurbox-cli: parse, call ops, present."""

import gc

# A call is mostly imports, which leave nothing to collect.
gc.set_threshold(100_000)
