"""Reading the .sh files that run where there is no Python."""

import os


def script_beside(module_file: str, name: str) -> str:
    """The text of NAME.sh in a module's folder.

    Call it at import: an upgrade may replace the file under a running program.
    """
    with open(f"{os.path.dirname(module_file)}/{name}.sh", encoding="utf-8") as file:
        return file.read()
