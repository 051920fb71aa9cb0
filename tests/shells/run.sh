#!/bin/sh
# run.sh SHELL [ARGUMENT...]: repeat the tests that lean on sh, with another program in its place.
# Arguments go to pytest, and a test's path among them replaces the usual set.
set -eu
cd "$(dirname "$0")/../.."
shell=$1
shift

case " $* " in
    *" tests/"*) ;;
    *)
        set -- -n 4 -k "not ssh" "$@" \
            tests/core/test_sessions.py tests/core/test_deletion.py \
            tests/review/test_approval.py tests/review/test_checkpoints.py \
            tests/remote/test_hosts.py tests/remote/test_relay.py tests/agents/test_journal.py \
            tests/core/test_doctor.py::test_every_step_passes_and_nothing_of_the_users_is_touched
        ;;
esac
echo "With $shell as sh:"
exec tests/shells/with_sh.sh "$shell" .venv/bin/pytest -q tests/shells/chosen_shell.py "$@"
