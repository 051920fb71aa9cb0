"""What the actions do: one module per topic of `config.keys.ACTIONS`, one function per action.

`Ui.perform` imports a topic's module when one of its actions is first used.
"""
