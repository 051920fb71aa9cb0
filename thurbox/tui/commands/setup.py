"""The configuration files, the hosts, and what thurbox can add to an agent's own set-up."""

from collections.abc import Iterable

from thurbox.errors import ThurboxError
from thurbox.ops.actions import hosts
from thurbox.ops.actions.hosts import install_lead_skill
from thurbox.ops.actions.setup import diagnose, diagnose_deeply, edit_config_file
from thurbox.ops.setup.integrations import ALL
from thurbox.tui.commands.shared import in_editor
from thurbox.tui.dialogs.choose import Choose
from thurbox.tui.dialogs.confirm import confirm
from thurbox.tui.dialogs.reader import Reader
from thurbox.tui.dialogs.typing import Option
from thurbox.tui.look import styled
from thurbox.tui.look.advice import in_keys
from thurbox.tui.look.styled import Part
from thurbox.tui.look.words import short_path
from thurbox.tui.ui import Ui, Unavailable
from thurbox.tui.widgets.facts import fact_table

_GOOD, _BAD, _NONE = Part("✓ ", styled.SUCCESS), Part("✗ ", styled.ERROR), Part("· ", styled.MUTED)
_HOOK_CHOICES = (
    Option("install", "Install", "for the agents on PATH that need it"),
    Option("uninstall", "Uninstall", "leaves their configuration as it was"),
)


async def settings(ui: Ui) -> None:
    await _edit(ui, "settings.toml")


async def define_agents(ui: Ui) -> None:
    await _edit(ui, "agents.toml")


async def define_hosts(ui: Ui) -> None:
    await _edit(ui, "hosts.toml")


async def doctor(ui: Ui) -> None:
    checks = await ui.read(diagnose)
    rows = [
        (c["check"], _GOOD if c["ok"] else _BAD, in_keys(ui.keymap, short_path(c["detail"])))
        for c in checks
    ]
    await _show(ui, "This installation", rows)


async def deep_doctor(ui: Ui) -> None:
    """Run `doctor --deep` on the selected project's host."""
    host = ui.view.project.host if ui.view.project else "local"
    ui.flash(f"Trying a scratch session on {host}…")
    checks = await ui.call(lambda: diagnose_deeply(ui.core, host))
    # No dialog, since the operator may be typing elsewhere by now.
    if failed := [f"{check['check']}: {check['detail']}" for check in checks if not check["ok"]]:
        raise ThurboxError("\n".join(failed))
    ui.app.toast(", ".join(check["check"] for check in checks), f"Every step works on {host}")


async def list_agents(ui: Ui) -> None:
    host = ui.view.project.host if ui.view.project else "local"
    ui.flash("Asking each agent for its version…")
    found = await ui.read(lambda: hosts.list_agents(ui.core, host, everything=True))
    ui.app.main.end_flash()
    rows = []
    for agent in found:
        facts = [agent["version"], short_path(agent["path"] or "not installed")]
        facts += ["the default"] * agent["default"]
        facts += ["needs thurbox's hooks"] * bool(agent["path"] and agent["needs_integration"])
        rows.append(
            (agent["name"], _GOOD if agent["path"] else _NONE, " · ".join(filter(None, facts)))
        )
    await _show(ui, f"Agents on {host}", rows)


async def hooks(ui: Ui) -> None:
    if chosen := await ui.ask(Choose(ui, "Hooks in the agents' own configuration", _HOOK_CHOICES)):
        if chosen == "install":
            results, _ = await ui.read(lambda: hosts.install_integration(ui.core, ALL))
        else:
            results = await ui.read(lambda: hosts.uninstall_integration(ui.core, ALL))
        rows = (
            (
                r["name"],
                _GOOD if r["path"] else _NONE,
                f"{r['status']} {short_path(r['path'] or '')}",
            )
            for r in results
        )
        await _show(ui, "Hooks apply when a session starts", rows)


async def lead_skill(ui: Ui) -> None:
    outcome = "It goes among the skills of each agent on PATH, and teaches it to lead workers."
    if await confirm(ui, "Install the lead skill?", outcome, "install"):
        paths = await ui.call(lambda: install_lead_skill(ui.core)["installed"])
        ui.app.toast("\n".join(map(short_path, paths)), "Installed")


async def check_host(ui: Ui) -> None:
    if host := await _choose_host(ui, "Check a host", ui.core.config.hosts.cluster_names):
        ui.flash(f"Checking {host}…")
        # A toast, since a slow host may answer while the operator is typing elsewhere.
        passed = await ui.call(lambda: hosts.check_host(ui.core, host))
        ui.app.toast("\n".join(f"{c['check']}: {c['detail']}" for c in passed), f"{host} is ready")


async def log_in(ui: Ui) -> None:
    if host := await _choose_host(ui, "Log in to a host"):
        ui.app.hand_over(lambda: hosts.log_in(ui.core, host))
        ui.flash(f"Connected to {host}, until the link drops.")


async def _choose_host(ui: Ui, heading: str, more: Iterable[str] = ()) -> str | None:
    if not (hosts := [name for name in (*ui.core.host_names(), *more) if name != "local"]):
        raise Unavailable("there is no other host; add one to hosts.toml")
    selected = ui.view.session and ui.view.session.host
    hosts.sort(key=lambda name: name != selected)
    return await ui.ask(Choose(ui, heading, [Option(name, name) for name in hosts]))


async def _edit(ui: Ui, name: str) -> None:
    await in_editor(ui, name, lambda: edit_config_file(ui.core, name))


async def _show(ui: Ui, heading: str, rows: Iterable[tuple[str, Part, str]]) -> None:
    facts = [(name, [sign, Part(found)]) for name, sign, found in rows]
    await ui.ask(Reader(ui, heading, fact_table(ui.app, facts)))
