"""All that is known of agent CLIs: one package for each, and beside them what they share."""
