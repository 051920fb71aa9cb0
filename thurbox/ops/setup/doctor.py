"""Checking an installation, and showing its configuration."""

import platform
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import msgspec

from thurbox.agents import registry
from thurbox.config.files import FILE_NAMES, Config
from thurbox.config.paths import Paths
from thurbox.config.project import FILE_NAME
from thurbox.errors import ConfigError, ThurboxError, UsageError, expected
from thurbox.hosts.local import LOCAL, LocalHost
from thurbox.ops.checkouts.repositories import locate
from thurbox.ops.core import Core
from thurbox.ops.project_files import read_project_file
from thurbox.ops.sessions.boxes.cluster_checks import strays_on
from thurbox.ops.sessions.host_checks import git_version
from thurbox.ops.sessions.trash import LOW_DISK_BYTES
from thurbox.ops.setup.scratch import Scratch
from thurbox.ops.setup.trial import Trial
from thurbox.store.boxes import is_box
from thurbox.store.database import db
from thurbox.store.sessions import Session
from thurbox.store.worktrees import Worktree
from thurbox.tmux.server import Tmux
from thurbox.tmux.windows import list_windows

MASK = "********"


def validate_config(folder: str = ".") -> list[str]:
    """Check the user's files and this folder's project file, and return their paths."""
    core = Core()
    if mistakes := core.config.reload():
        raise ConfigError("; ".join(map(str, mistakes)))
    agents = core.config.agents
    for name in [*(entry.name for entry in agents.agents), *filter(None, [agents.default])]:
        try:
            registry.resolve(agents.agents, name)
        except ThurboxError as error:
            raise ConfigError(f"{core.config.folder / 'agents.toml'}: {error}") from None
    paths = [core.config.folder / name for name in FILE_NAMES]
    checked = [str(path) for path in paths if path.exists()]
    found = read_project_file(core, "local", locate(core, "local", folder).repo)
    return checked + ([f"{found.repo}/{FILE_NAME}"] if found.content else [])


def show_config() -> dict[str, Any]:
    paths = Paths.from_environment()
    config = Config(paths.config_dir)
    settings = msgspec.to_builtins(config.settings)
    urls = config.settings.notifications.urls
    settings["notifications"]["urls"] = [f"{url.partition('://')[0][:12]}://{MASK}" for url in urls]
    return {
        "config_dir": str(paths.config_dir),
        "data_dir": str(paths.data_dir),
        "socket": paths.socket,
        "settings": settings,
        "agents": msgspec.to_builtins(config.agents),
        "hosts": msgspec.to_builtins(config.hosts.hosts),
        "clusters": msgspec.to_builtins(config.hosts.clusters),
    }


def diagnose() -> list[dict[str, Any]]:
    """Run every check of the installation, whatever the others find."""
    paths = Paths.from_environment()
    host = LocalHost(paths)

    def tmux() -> str:
        return Tmux(host).checked_version()

    def git() -> str:
        return git_version(host)

    def config() -> str:
        if mistakes := Config(paths.config_dir).reload():
            raise mistakes[0]
        return str(paths.config_dir)

    def store() -> str:
        Core()
        if (verdict := db.pragma("quick_check")) != "ok":
            raise ThurboxError(f"{paths.database} is damaged: {verdict}")
        return f"{paths.database}, format {db.user_version}"

    def disk() -> str:
        free = host.free_bytes(str(paths.data_dir))
        advice = "; `session purge` empties the trash" if free < LOW_DISK_BYTES else ""
        return f"{free / 1024**3:.1f} GiB free{advice}"

    def agents() -> str:
        found = list(registry.installed(host, Config(paths.config_dir).agents.agents))
        advice = f"; for an agent, install one of: {', '.join(registry.built_in_names())}"
        return ", ".join(found) + advice * (found == [registry.SHELL])

    def strays() -> str:
        core = Core()
        known = set(Session.select(Session.id).scalars())
        windows = [key for key in list_windows(core.tmux()) if key[:36] not in known]
        ours = set(Worktree.select(Worktree.worktree_path).scalars())
        # The Rust thurbox keeps its worktrees a level deeper.
        folders = [str(link.parent) for link in paths.data_dir.glob("worktrees/*/.git")]
        folders = [folder for folder in folders if folder not in ours]
        found = [f"tmux -L {paths.socket} attach -t {key}" for key in windows] + folders
        unasked = []
        for cluster in core.config.hosts.clusters:
            try:
                found += strays_on(core, cluster)
            except ThurboxError as error:  # Being off its network is no fault of the installation.
                unasked.append(f"; not looked for on {cluster.name}: {error}")
        listed = f"not in the store, and left alone: {'; '.join(found)}" if found else "none"
        return listed + "".join(unasked)

    checks = (tmux, git, config, store, disk, agents, strays)
    return [_result("python", platform.python_version), *(_result(c.__name__, c) for c in checks)]


def diagnose_deeply(host_name: str = LOCAL) -> list[dict[str, Any]]:
    """Check a host's tools, then take a scratch session through its life until a step fails."""
    checks = diagnose() if host_name == LOCAL else _diagnose_host(Core(), host_name)
    if not all(check["ok"] for check in checks):
        return checks
    core = Core()
    scratch = Scratch(core, core.host(host_name))
    with core.lock(f"doctor-{host_name}").held():
        try:
            checks += _until_one_fails(Trial(scratch).steps)
        finally:
            cleanup = _result("cleanup", partial(_clean_up, scratch))
    return [*checks, cleanup]


def _diagnose_host(core: Core, name: str) -> list[dict[str, Any]]:
    if name in core.config.hosts.cluster_names:
        raise UsageError(f"{name} is a cluster; `host check {name}` tries a pod there")
    host = core.host(name)
    if is_box(name):
        raise UsageError(f"{name} is a session's box; name a host of hosts.toml")

    def reach() -> str:
        return host.run(["uname", "-sm"]).text.strip()

    def tmux() -> str:
        return core.tmux(name).checked_version()

    def git() -> str:
        return git_version(host)

    return _until_one_fails([reach, tmux, git])


def _until_one_fails(checks: Sequence[Callable[[], str]]) -> list[dict[str, Any]]:
    results = []
    for check in checks:
        results.append(_result(check.__name__, check))
        if not results[-1]["ok"]:
            break
    return results


def _clean_up(scratch: Scratch) -> str:
    scratch.remove()
    return "nothing of the trial is left"


def _result(name: str, check: Callable[[], str]) -> dict[str, Any]:
    try:
        return {"check": name, "ok": True, "detail": check()}
    except Exception as error:
        if (known := expected(error)) is None:
            raise
        return {"check": name, "ok": False, "detail": str(known)}
