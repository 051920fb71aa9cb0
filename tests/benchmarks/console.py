"""A program on a bare pseudo-terminal, so that nothing but the program is in a timing."""

import fcntl
import os
import select
import struct
import termios
import time

SIZE = (160, 45)


class Console:
    def __init__(self, world, argv, size=SIZE, **options):
        self._master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
        self.started = time.perf_counter()
        self.process = world.start(
            argv,
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
            **options,
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._master)

    def type(self, text):
        os.write(self._master, text.encode())

    def wait_for(self, text, timeout=15):
        """Read until the program writes `text`, and return the time at which it did."""
        return self.wait_for_all([text], timeout)

    def wait_for_all(self, texts, timeout=15):
        """`wait_for`, with several texts in any order."""
        wanted, seen, deadline = [text.encode() for text in texts], b"", time.monotonic() + timeout
        while wanted := [text for text in wanted if text not in seen]:
            left = deadline - time.monotonic()
            if left < 0 or not select.select([self._master], [], [], left)[0]:
                raise TimeoutError(f"no {wanted!r} after {seen!r}")
            seen = seen[-500:] + os.read(self._master, 1 << 16)
        return time.perf_counter()

    def answer_time(self, keys, text):
        """Seconds from typing `keys` until `text` is written."""
        start = time.perf_counter()
        self.type(keys)
        return self.wait_for(text) - start

    def drain(self, seconds):
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            if select.select([self._master], [], [], left)[0]:
                os.read(self._master, 1 << 16)
