"""Undoing each tool, from variables in the form that the real one leaves."""

import base64
import json
import zlib

import msgspec
import pytest

from thurbox.hosts.loaded import Destination, meant_for

LOGIN = {"PATH": "{home}/.nvm/bin:/usr/bin", "TOKEN": "login"}
CONDA = {"CONDA_EXE": "/conda/bin/conda"}
BASE = {"CONDA_PREFIX": "/conda", "CONDA_DEFAULT_ENV": "base", "CONDA_SHLVL": "1", **CONDA}
# What a tool puts before PATH, what else it sets, and what is left of that in a worktree.
LOADED = {
    "uv run": (
        "{app}/.venv/bin",
        {"VIRTUAL_ENV": "{app}/.venv", "UV_RUN_RECURSION_DEPTH": "1"},
        {},
    ),
    "poetry": ("{home}/.cache/app/bin", {"VIRTUAL_ENV": "{home}/.cache/app"}, {}),
    "npm run": (
        "{app}/node_modules/.bin:{home}/node_modules/.bin:/npm/node-gyp-bin",
        {"npm_execpath": "/npm/cli.js", "npm_config_local_prefix": "{app}", "INIT_CWD": "{app}"},
        {},
    ),
    "conda": (
        "{home}/envs/app/bin",
        {
            **CONDA,
            "CONDA_PREFIX": "{home}/envs/app",
            "CONDA_PREFIX_1": "/conda",
            "CONDA_SHLVL": "2",
            "TOKEN": "app",
            "__CONDA_SHLVL_1_TOKEN": "login",
            "CC": "{home}/envs/app/bin/cc",
        },
        {**BASE, "PATH": f"/conda/bin:{LOGIN['PATH']}"},
    ),
    "conda's base": ("/conda/bin", BASE, {**BASE, "PATH": f"/conda/bin:{LOGIN['PATH']}"}),
    "pixi": (
        "{app}/.pixi/envs/default/bin",
        {"CONDA_PREFIX": "{app}/.pixi/envs/default", "PIXI_PROJECT_ROOT": "{app}"},
        {"CONDA_SHLVL": "0"},
    ),
    "bundle exec": (
        "/gems/bin",
        {
            "BUNDLE_GEMFILE": "{app}/Gemfile",
            "BUNDLER_ORIG_BUNDLE_GEMFILE": "BUNDLER_ENVIRONMENT_PRESERVER_INTENTIONALLY_NIL",
            "BUNDLER_ORIG_PATH": LOGIN["PATH"],
        },
        {},
    ),
    "a script": ("{app}/bin", {"PYTHONPATH": "{app}/src:/lib"}, {"PYTHONPATH": "/lib"}),
}


@pytest.fixture
def places(local):
    app = local.repo("work/app")
    local.git(app, "worktree", "add", "-q", f"{local.home}/tree")
    return {"home": local.home, "app": app, "tree": f"{local.home}/tree"}


def packed(record, encode):
    return base64.b64encode(zlib.compress(encode(record))).decode().rstrip("=")


def test_each_tool_is_undone_for_a_worktree_and_kept_for_its_own_checkout(places):
    def filled(variables):
        return {name: value.format(**places) for name, value in variables.items()}

    login, app = filled({**LOGIN, "PWD": "{app}"}), places["app"]
    for tool, (path, variables, left) in LOADED.items():
        shell = login | filled({**variables, "PATH": f"{path}:{LOGIN['PATH']}"})
        assert meant_for(Destination(places["tree"], app), shell) == login | filled(left), tool
        assert meant_for(Destination(app, app), shell)["PATH"] == shell["PATH"], tool


def test_what_direnv_loaded_above_the_repository_stays_and_a_damaged_record_does_no_harm(places):
    diff = packed(
        {"p": {"TOKEN": "login"}, "n": {"TOKEN": "work"}}, lambda r: json.dumps(r).encode()
    )
    shell = {"TOKEN": "work", "DIRENV_DIR": f"-{places['home']}/work", "DIRENV_DIFF": diff}
    assert meant_for(Destination(places["tree"], places["app"]), shell) == shell
    elsewhere = Destination(places["tree"], f"{places['home']}/play/app")
    assert meant_for(elsewhere, shell) == {"TOKEN": "login"}
    assert meant_for(elsewhere, shell | {"DIRENV_DIFF": "?"}) == {"TOKEN": "work"}


def test_mise_gives_the_tools_of_the_nearest_shared_folder_in_place_of_the_projects(world, places):
    app, encode = places["app"], msgspec.msgpack.encode
    answer = """printf '{"PATH": "/node/22:%s", "ASKED": "%s"}' "$PATH" "$2\""""
    (world.bin / "mise").write_text(f"#!/bin/sh\n{answer}\n")
    (world.bin / "mise").chmod(0o755)
    diff = {"old": {"TOKEN": "login"}, "new": {"TOKEN": "app", "A": "1"}, "path": ["/node/16"]}
    shell = {"PATH": "/node/16:/usr/bin", **diff["new"], "__MISE_DIFF": packed(diff, encode)}
    worktree = Destination(places["tree"], app)

    def loaded_from(file):
        return shell | {"__MISE_SESSION": packed({"dir": app, "loaded_configs": [file]}, encode)}

    expected = {"PATH": "/node/22:/usr/bin", "TOKEN": "login", "ASKED": f"{places['home']}/work"}
    assert meant_for(worktree, loaded_from(f"{app}/mise.toml")) == expected
    only_global = loaded_from(f"{places['home']}/.config/mise/config.toml")
    assert meant_for(worktree, only_global) == only_global
