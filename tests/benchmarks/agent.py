"""The agent of the benchmarks: `agent.py BANNER [printing]`.

It echoes keys. Ctrl+B is a burst, and SIGUSR1 sets it printing.
"""

import itertools
import os
import select
import signal
import sys
import tty

BURST_LINES = 50_000

tty.setraw(0)
os.write(1, f"{sys.argv[1]}\r\n".encode())
interval = 0.1 if sys.argv[2:] else None
bursts = itertools.count()
woken, wake = os.pipe()
signal.signal(signal.SIGUSR1, lambda *_: os.write(wake, b"."))
for number in itertools.count():
    ready = select.select([0, woken], [], [], interval)[0]
    if woken in ready:
        os.read(woken, 1)
        interval = 0.1
    elif not ready:
        os.write(1, f"\x1b[32m●\x1b[0m line {number} of an agent that is at work\r\n".encode())
    elif (keys := os.read(0, 1024)) == b"\x02":
        for start in range(0, BURST_LINES, 100):
            lines = (
                f"line {start + n} of a long build log, with some words\r\n" for n in range(100)
            )
            os.write(1, "".join(lines).encode())
        os.write(1, f"burst-{next(bursts)}-over\r\n".encode())
    else:
        os.write(1, keys)
