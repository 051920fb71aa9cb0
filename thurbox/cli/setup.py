"""The verbs about the installation itself."""

import click

from thurbox.cli.framework import Group, core, verb
from thurbox.cli.output import show, wants_text

config = Group("config", help="Check and show the configuration files.")
editor = Group("editor", help="The editor that the dashboard opens a session's folder in.")
lead_skill = Group("lead-skill", help="The skill that teaches an agent to lead workers.")


@config.command()
def validate() -> None:
    """Check your files, and this folder's .thurbox.toml."""
    from thurbox.ops.actions import setup

    result = setup.validate_config()
    lines = [f"{path} is valid." for path in result["files"]]
    show(result, "\n".join(lines) or "No files; the defaults apply.")


@config.command("show")
def show_config() -> None:
    """Show the folders and the settings in force."""
    from thurbox.ops.actions import setup

    found = setup.show_config()
    if wants_text():
        found |= found.pop("settings")
    show(found)


@editor.command()
def get() -> None:
    """Show the editor command."""
    from thurbox.ops.actions import setup

    result = setup.get_editor(core())
    show(result, result["command"] or "Not set; $VISUAL or $EDITOR is used.")


@editor.command("set")
@click.argument("command")
def set_(command: str) -> None:
    """Set the editor command. An empty one clears it."""
    from thurbox.ops.actions import setup

    show(setup.set_editor(core(), command), "Saved.")


@lead_skill.command()
@click.argument("agents", nargs=-1, metavar="[AGENT]...")
def install(agents: tuple[str, ...]) -> None:
    """Install it for these agents; by default, for all that are on PATH."""
    from thurbox.ops.actions import hosts

    result = hosts.install_lead_skill(core(), agents)
    show(result, "\n".join(f"Installed {path}" for path in result["installed"]))


@lead_skill.command("show")
def show_skill() -> None:
    """Print it."""
    from thurbox.ops.actions import hosts

    click.echo(hosts.show_lead_skill(), nl=False)


@verb()
@click.option("--deep", is_flag=True, help="Also take a scratch session through its whole life.")
@click.option("--host", metavar="NAME", help="With --deep: on this host.")
def doctor(deep: bool, host: str | None) -> int:
    """Check tmux, git, the configuration, the store and the disk. Exits 1 if one fails."""
    from thurbox.ops.actions import setup

    if host and not deep:
        raise click.UsageError("--host goes with --deep; for a quick look, use `host check`")
    checks = setup.diagnose_deeply(core(), host or "local") if deep else setup.diagnose()
    show(checks)
    return 0 if all(check["ok"] for check in checks) else 1


@verb()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print a completion script: eval "$(thurbox-cli completion bash)"."""
    from click.shell_completion import shell_complete

    root = ctx.find_root().command
    shell_complete(root, {}, "thurbox-cli", "_THURBOX_CLI_COMPLETE", f"{shell}_source")


@verb()
def version() -> None:
    """Show thurbox's version."""
    from thurbox.ops.actions.version import get_version

    result = get_version()
    show(result, f"thurbox {result['version']}")
