"""A workspace of links is trusted if all that it links to is, and never otherwise."""

import json

import pytest

from thurbox.agents.registry import resolve
from thurbox.agents.shapes import LaunchRequest


@pytest.fixture
def folders(local):
    repo, other = local.repo(), local.repo("other")
    local.git(repo, "worktree", "add", "-q", f"{local.home}/tree")
    return repo, other


def launch(local, name, other):
    links = [f"{local.home}/tree", other]
    request = LaunchRequest("s", "l", "/workspace", "/", "/support", "cli", {}, extra_dirs=links)
    return resolve((), name).launch(local.host, request)


@pytest.mark.parametrize(("count", "locked"), [(2, False), (1, False), (2, True)])
def test_claude(local, folders, count, locked):
    real, path = local.world.home / "dotfile.json", local.world.home / ".claude.json"
    projects = {folder: {"hasTrustDialogAccepted": True} for folder in folders[:count]}
    real.write_text(json.dumps({"account": "é", "projects": projects}))
    path.symlink_to(real)
    lock = path.with_suffix(".json.lock")
    if locked:
        lock.mkdir()
    launch(local, "claude", folders[1])
    if count == 2 and not locked:
        projects["/workspace"] = {"hasTrustDialogAccepted": True}
    assert json.loads(real.read_text()) == {"account": "é", "projects": projects}
    assert (path.is_symlink(), lock.exists()) == (True, locked)


@pytest.mark.parametrize("count", [2, 1])
def test_codex(local, folders, count):
    config = "".join(f'[projects."{f}"]\ntrust_level = "trusted"\n' for f in folders[:count])
    local.write(f"{local.home}/.codex/config.toml", config)
    granted = 'projects={"/workspace"={trust_level="trusted"}}'
    assert (granted in launch(local, "codex", folders[1]).argv) == (count == 2)
    assert local.read(f"{local.home}/.codex/config.toml") == config
