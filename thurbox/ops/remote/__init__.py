"""Links to other hosts, and the calls that come from them."""
