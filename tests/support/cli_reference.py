"""Write the reference half of docs/cli.md: python -m tests.support.cli_reference"""

from pathlib import Path

import click

from thurbox.cli.main import cli

PAGE = Path(__file__).parents[2] / "docs/cli.md"
MARK = "<!-- Generated from here on, by `python -m tests.support.cli_reference`. -->\n"


def verbs(command, context):
    if not isinstance(command, click.Group):
        yield command, context
        return
    for name in command.list_commands(context):
        child = command.get_command(context, name)
        if not child.hidden:
            yield from verbs(child, click.Context(child, context, name))


def section(command, context):
    usage = " ".join(
        piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]"
    )
    heading = f"{context.command_path.removeprefix('thurbox-cli ')} {usage}".strip()
    lines = [f"### `{heading}`", "", " ".join(command.help.split()), ""]
    records = [p.get_help_record(context) for p in command.params if isinstance(p, click.Option)]
    lines += [f"- `{flag}` {' '.join(words.split())}".rstrip() for flag, words in records]
    return "\n".join(lines).rstrip() + "\n"


def page():
    sections = [section(*verb) for verb in verbs(cli, click.Context(cli, info_name="thurbox-cli"))]
    return "\n".join([PAGE.read_text().partition(MARK)[0] + MARK, *sections])


if __name__ == "__main__":
    PAGE.write_text(page())
