"""What the actions do: one module per topic of `config.keys.ACTIONS`, one function per action."""
