"""Whose work the project's check may run on by itself."""

from tests.orchestration.test_project_file import write
from thurbox.config.project import ProjectFile
from thurbox.ops.sessions.unasked import may_check_unasked


def test_only_for_full_access_or_with_a_trusted_auto_check(fleet):
    write(fleet, "check = 'sh test.sh'")
    limited = fleet.command("cat", worktree_branch="limited")
    full = fleet.command("cat", worktree_branch="full", access="full")
    assert may_check_unasked(fleet.core, full)
    assert not may_check_unasked(fleet.core, limited)
    write(fleet, "check = 'sh test.sh'\nauto_check = true", trust=False)
    assert not may_check_unasked(fleet.core, limited)
    write(fleet, "check = 'sh test.sh'\nauto_check = true")
    assert may_check_unasked(fleet.core, limited)


def test_in_a_shared_folder_it_must_hold_for_all_who_work_there(fleet):
    owner = fleet.command("cat", worktree_branch="owner", access="full")
    in_main = fleet.command("cat", access="full")
    fleet.command("cat", checkout=owner.name)
    assert not may_check_unasked(fleet.core, owner)
    assert may_check_unasked(fleet.core, in_main)
    fleet.command("cat")
    assert not may_check_unasked(fleet.core, in_main)


def test_a_file_that_the_last_release_trusted_has_the_same_digest():
    released = "f4f86f951e29d0e1d1685ee7fbfb4e0f6f2dd33b23c54a2fbb0217f045f47232"
    assert ProjectFile(setup="npm ci", check="sh test.sh").digest() == released
    assert ProjectFile(setup="npm ci", check="sh test.sh", auto_check=True).digest() != released
