"""Shows that the shell which run.sh chose is the one that runs. Only run.sh names this file."""

import os

import pytest

from tests.support.waiting import until

CHOSEN = os.environ["CHOSEN_SH"]
# The last command keeps the shell from becoming readlink.
TELL = 'readlink "/proc/$$/exe"; :'


@pytest.mark.parametrize("start", [["sh", "-c", TELL], ["/bin/sh", "-c", TELL]])
def test_it_runs_a_hosts_commands(site, start):
    assert site.host.run(start).text == f"{CHOSEN}\n"


def test_it_runs_a_script_by_its_first_line(site):
    site.host.write(f"{site.home}/script", f"#!/bin/sh\n{TELL}\n".encode(), 0o700)
    assert site.host.run([f"{site.home}/script"]).text == f"{CHOSEN}\n"


def test_it_runs_in_a_pane(anywhere):
    session = anywhere.command("sh", "-c", f"{TELL}; exec cat")
    until(lambda: CHOSEN in anywhere.screen(session))


def test_a_bash_is_in_posix_mode(site):
    assert site.host.sh('[ -z "$BASH_VERSION" ] || shopt -qo posix', check=False).code == 0
