"""Screen rules for a CLI whose input box is a marker between two horizontal lines.

Both of these CLIs indent all that the agent prints, so it cannot draw a box at the margin.
"""


def box_rules(marker: str) -> dict[str, str]:
    top, rest = rf"^─.*\n{marker}", r".*(?:\n(?:  .*)?)*\n─.*(?:\n(?: .*)?)*\Z"
    return {"input": top + rest, "draft": rf"{top}(?!\s*\n─){rest}"}
