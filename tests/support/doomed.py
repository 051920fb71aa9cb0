"""`doomed.py N ARGS...` is thurbox-cli, killed just before its Nth step; 0 is never.

A step is a command, a write to the store, or the renaming or removal of a file. With `tick` for
ARGS, it does the pending work instead.
"""

import itertools
import os
import sys
import time

from thurbox.store.database import db

steps, last = itertools.count(1), int(sys.argv.pop(1))


def step():
    if next(steps) == last:
        os.kill(os.getpid(), 9)


def audit(event, _):
    if event in ("subprocess.Popen", "os.rename", "os.remove"):
        step()


def execute_sql(sql, *args, real=db.execute_sql, **options):
    if sql.startswith(("INSERT", "UPDATE", "DELETE")) and not db.in_transaction():
        step()
    return real(sql, *args, **options)


def commit(real=db.commit):
    step()
    return real()


def tick():
    from thurbox.ops.core import Core
    from thurbox.ops.runtime.loop import TickLoop
    from thurbox.store.pending import pending_work

    tick_loop = TickLoop(Core(), dashboard=False)
    tick_loop.start()
    while any(pending_work()._replace(agents=False)) or tick_loop.background.busy:
        time.sleep(0.02)
    tick_loop.stop()


sys.addaudithook(audit)
db.execute_sql, db.commit = execute_sql, commit
if sys.argv[1:] == ["tick"]:
    tick()
else:
    from thurbox.cli.main import main

    main()
