import importlib
import pkgutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import peewee
import pytest

import thurbox.store
from tests.support.world import BIN
from thurbox.store.database import Model, db, short_busy_timeout

WRITER = """
import itertools, sys
from thurbox.ops.core import Core
from thurbox.ops.sessions.projects import create_project
core = Core()
for n in itertools.count():
    print(create_project(core, f"{sys.argv[1]}-{n}", []).name, flush=True)
"""


def test_the_migrations_build_what_the_models_expect(core):
    for module in pkgutil.iter_modules(thurbox.store.__path__):
        importlib.import_module(f"thurbox.store.{module.name}")
    models = Model.__subclasses__()
    assert len(models) > 10
    for model in models:
        built = {c.name: c.null for c in db.get_columns(model._meta.table_name)}
        assert built == {f.column_name: f.null for f in model._meta.sorted_fields}, model


def test_programs_that_start_together_make_one_private_store(world):
    command = [BIN / "thurbox-cli", "project", "create"]
    started = [world.start([*command, f"p{n}"], stdout=subprocess.PIPE) for n in range(6)]
    assert [process.wait() for process in started] == [0] * 6
    assert len(world.cli("project", "list")) == 6
    assert world.data_dir.stat().st_mode & 0o777 == 0o700


@pytest.mark.thorough
def test_nothing_acknowledged_is_lost_to_kill_9(world):
    acknowledged = set()
    for round_ in range(20):
        writer = world.start([sys.executable, "-c", WRITER, round_], stdout=subprocess.PIPE)
        lines = [writer.stdout.readline() for _ in range(1 + round_ % 4)]
        writer.kill()
        whole = b"".join([*lines, writer.stdout.read()]).decode().split("\n")[:-1]
        acknowledged.update(whole)
    assert len(acknowledged) >= 50
    assert acknowledged <= {project["name"] for project in world.cli("project", "list")}


@pytest.mark.parametrize("kept", [0, 50, 5000])
def test_a_truncated_store_is_reported_and_left_as_it_is(world, kept):
    world.cli("project", "create", "mine")
    path = world.data_dir / "state.db"
    path.write_bytes(damaged := path.read_bytes()[:kept])
    assert "damaged" in world.refusal("session", "list")
    assert world.run("doctor").returncode == 1
    assert path.read_bytes() == damaged


def test_doctor_names_what_a_replaced_store_no_longer_knows(world, local):
    session = world.cli("session", "create", "--worktree", "--", "cat", cwd=local.repo())
    assert world.cli("doctor")[-1] == {"check": "strays", "ok": True, "detail": "none"}
    for path in world.data_dir.glob("state.db*"):
        path.unlink()
    strays = world.cli("doctor")[-1]["detail"]
    assert session["id"] in strays and session["cwd"] in strays


def test_a_store_from_a_newer_version_is_refused_untouched(world):
    world.cli("project", "list")
    path = world.data_dir / "state.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 9999")
    before = path.read_bytes()
    assert "newer thurbox" in world.refusal("project", "create", "mine")
    assert path.read_bytes() == before


def test_an_older_store_is_migrated_with_its_contents(world, monkeypatch, tmp_path):
    from thurbox.ops.core import Core
    from thurbox.ops.sessions.projects import create_project
    from thurbox.store import database

    first = min(database.MIGRATIONS.glob("0*.py"))
    (tmp_path / first.name).write_text(first.read_text())
    monkeypatch.setattr(database, "MIGRATIONS", tmp_path)
    monkeypatch.setattr(database, "latest_version", lambda: 1)
    create_project(Core(), "mine", [])
    assert [project["name"] for project in world.cli("project", "list")] == ["mine"]
    assert world.cli("task", "list") == []


def test_a_write_that_others_keep_overtaking_waits_on(core, monkeypatch):
    overtake = "BEGIN IMMEDIATE; PRAGMA application_id = 7; COMMIT; BEGIN IMMEDIATE"
    meanwhile, begin = ["SELECT 1", overtake], peewee.SqliteDatabase.begin

    def overtaken(*args):
        other.executescript(meanwhile.pop())  # It commits first.
        begin(*args)

    monkeypatch.setattr(peewee.SqliteDatabase, "begin", overtaken)
    with closing(sqlite3.connect(core.paths.database)) as other, short_busy_timeout(), db.atomic():
        assert meanwhile == []
