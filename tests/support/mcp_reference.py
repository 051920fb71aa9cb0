"""Write the reference half of docs/mcp.md: python -m tests.support.mcp_reference"""

import json
from pathlib import Path

from thurbox.mcp.server import TOOLSETS, as_tool

PAGE = Path(__file__).parents[2] / "docs/mcp.md"
MARK = "<!-- Generated from here on, by `python -m tests.support.mcp_reference`. -->\n"
HINTS = {"reads": "Read-only. ", "adds": "", "destroys": "Destructive. "}


def kind(schema):
    if "anyOf" in schema:
        return " or ".join(
            kind(choice) for choice in schema["anyOf"] if choice.get("type") != "null"
        )
    if "enum" in schema:
        return " or ".join(f"`{value}`" for value in schema["enum"])
    if "properties" in schema:
        keys = (key + "?" * (key not in schema["required"]) for key in schema["properties"])
        return f"`{{{', '.join(keys)}}}`"
    return f"list of {kind(schema['items'])}" if schema["type"] == "array" else schema["type"]


def section(declared):
    tool = as_tool(declared)
    lines = [f"#### `{tool.name}`", "", HINTS[declared.effect] + tool.description, ""]
    for name, schema in tool.parameters["properties"].items():
        facts = [kind(schema), *["required"] * (name in tool.parameters.get("required", ()))]
        facts += [f"default `{json.dumps(schema['default'])}`"] if schema.get("default") else []
        facts += [f"also `{other}`" for other, meant in declared.synonyms.items() if meant == name]
        lines.append(f"- `{name}` ({', '.join(facts)}) {schema['description']}")
    return "\n".join(lines).rstrip() + "\n"


def page():
    parts = [PAGE.read_text().partition(MARK)[0] + MARK]
    for toolset in TOOLSETS:
        parts += [f"### {toolset.title}\n", *map(section, toolset.tools)]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page())
