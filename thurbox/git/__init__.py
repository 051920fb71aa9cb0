"""git on any host. Importing a module here loads GitPython, which takes about 0.1 s."""
