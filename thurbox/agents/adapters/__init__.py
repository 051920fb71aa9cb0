"""One module per built-in CLI, named as users name it. Each exports its class as ADAPTER."""
