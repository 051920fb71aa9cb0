"""The list of deleted sessions."""

import os
from pathlib import Path

from tests.support.operator import dashboard
from thurbox.ops.refs import deleted_sessions
from thurbox.ops.sessions import trash
from thurbox.ops.sessions.deletion import delete_session


def trashed(fleet, name):
    session = fleet.start(name, worktree_branch=name, state=None)
    Path(session.cwd, "big.bin").write_bytes(os.urandom(2 * 1024**2))
    delete_session(fleet.core, session, force=True)
    return session


async def test_it_shows_weights_and_purges_or_restores_the_selected_one(fleet):
    kept, _ = trashed(fleet, "kept"), trashed(fleet, "junk")
    async with dashboard(fleet.core) as you:
        await you.press("ctrl+u")
        await you.sees("junk", "kept", "2 sessions · 4.", "MiB · kept for 14 days")
        await you.press("d")
        await you.sees("Purge junk for good?")
        await you.press("enter")
        assert len(deleted_sessions()) == 2
        await you.press("d", "y")
        await you.sees("1 session · 2.", "Purged 1 session")
        await you.press("enter")
        await you.sees("Restored kept")
    assert deleted_sessions() == []
    assert Path(kept.cwd, "big.bin").exists()


async def test_a_low_disk_brings_an_offer_to_purge(fleet, monkeypatch):
    monkeypatch.setattr(trash, "LOW_DISK_BYTES", 2**60)
    trashed(fleet, "junk")
    async with dashboard(fleet.core) as you:
        await you.sees("The disk is nearly full, and the trash holds 2.", "X empty trash")
        await you.press("X", "y")
        await you.stops_seeing("nearly full")
        await you.until(lambda: deleted_sessions() == [])


async def test_undo_names_its_step_allows_for_a_restore_and_ends_at_a_purge(fleet):
    fleet.start("one")
    async with dashboard(fleet.core) as you:
        await you.press("d")
        await you.sees("Deleted one")
        await you.press("ctrl+u", "enter")
        await you.sees("Restored one")
        await you.press("escape")
        await you.sees("u undo delete")
        await you.press("u")
        await you.sees("Restored one")
        assert not you.app._notifications
        await you.press("d")
        await you.sees("Deleted one")
        await you.press("X", "y")
        await you.sees("Purged 1 session")
        await you.press("u")
        await you.sees("There is nothing to undo")


async def test_undo_in_a_new_dashboard_offers_the_last_deleted(fleet):
    delete_session(fleet.core, fleet.start("one", state=None))
    async with dashboard(fleet.core) as you:
        await you.press("u")
        await you.sees("Restore one?")
        await you.press("y")
        await you.until(lambda: you.selected == "one")
