import os

import pytest

from tests.support.creating import create_session
from thurbox.errors import NotFound, ThurboxError, UsageError
from thurbox.ops.actions import boxes
from thurbox.ops.sessions.boxes import templates
from thurbox.ops.sessions.boxes.box_requests import box_choices
from thurbox.ops.sessions.request import SessionRequest
from thurbox.store.sessions import Session

ESCAPES = ["", ".", "..", "../x", "/tmp/x", "a/b", "a\\b", "a\nb", "a\0b", "x" * 300]


def test_templates_from_the_command_line(world):
    (world.home / "Dockerfile").write_bytes(b"\xef\xbb\xbfFROM base\n")
    (world.home / "setup.sh").write_text("#!/bin/sh\n")
    world.cli("containerfile", "set", "rust", "Dockerfile", "setup.sh")
    assert world.cli("containerfile", "list") == [
        {"name": "default", "files": ["Containerfile"]},
        {"name": "rust", "files": ["Containerfile", "setup.sh"]},
    ]
    assert world.cli("containerfile", "get", "rust")["containerfile_content"] == "FROM base\n"
    assert os.access(world.data_dir / "containerfiles/rust/setup.sh", os.X_OK)
    world.cli("containerfile", "delete", "rust")
    assert "there are: default" in world.refusal("containerfile", "get", "rust")


def test_the_default_can_be_edited_but_not_deleted(core):
    assert "tmux" in templates.get_template(core, "default")["containerfile_content"]
    templates.set_template(core, "default", "FROM mine\n")
    with pytest.raises(ThurboxError, match="cannot be deleted"):
        templates.delete_template(core, "default")
    assert templates.get_template(core, "default")["containerfile_content"] == "FROM mine\n"


def test_no_name_leaves_its_folder(core):
    for name in ESCAPES:
        for attempt in (
            lambda name: templates.set_template(core, name, "FROM x"),
            lambda name: templates.set_template(core, "new", "FROM x", [("ok", b""), (name, b"")]),
            lambda name: templates.get_template(core, name),
            lambda name: templates.delete_template(core, name),
        ):
            with pytest.raises(UsageError, match="plain name"):
                attempt(name)
    assert os.listdir(core.paths.data_dir / "containerfiles") == ["default"]


def test_a_version_follows_the_content_and_not_the_time(core):
    def version(script):
        templates.set_template(core, "t", "FROM x", [(".dockerignore", b""), ("s", script)])
        return templates.version_of(templates.template_folder(core, "t"))

    assert version(b"1") == version(b"1") != version(b"2")


def test_a_session_without_full_access_changes_no_template(fleet, core):
    bound = core.acting_for(core.environment, fleet.shell().id)
    with pytest.raises(ThurboxError, match="needs full access"):
        boxes.set_template(bound, "default", "FROM x")


@pytest.mark.parametrize(
    ("options", "kind", "cause"),
    [
        ({"container": "none"}, NotFound, "no container template"),
        ({"container": "default"}, ThurboxError, "needs docker"),
        ({"vm": "none"}, NotFound, "vm-image download"),
        ({"vm": "a", "container": "b"}, UsageError, "only one"),
        ({"cluster": "none"}, NotFound, "no cluster named"),
        ({"container": "default", "host": "far"}, UsageError, "no --host"),
        ({"container": "default", "add_dir": ["/"]}, UsageError, "no other folder"),
        ({"share_login": True}, UsageError, "for a box"),
    ],
)
def test_a_box_that_cannot_be_had_is_refused_at_once(world, core, options, kind, cause):
    world.configure("hosts.toml", '[boxes]\nengine = "docker"')
    os.environ["PATH"] = str(world.bin)
    with pytest.raises(kind, match=cause):
        create_session(core, SessionRequest(**options))
    assert not Session.select().exists()
    assert box_choices(core) == {"container": [], "vm": [], "cluster": []}
