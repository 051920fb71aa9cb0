"""A loopback relay that stands for a network: it can be slow, be cut, or swallow everything."""

import queue
import socket
import threading
import time
from contextlib import suppress


class Link:
    def __init__(self, target_port):
        self.round_trip = 0.0  # seconds that are added
        self.connections = 0
        self._target = target_port
        self._state = "up"
        self._sockets = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        _in_background(self._accept)

    def cut(self):
        """Both ends learn of it at once, and new connections are refused."""
        self._state = "cut"
        self._drop_connections()

    def freeze(self):
        """Nothing gets through, and neither end is told."""
        self._state = "frozen"

    def restore(self):
        if self._state == "frozen":
            self._drop_connections()
        self._state = "up"

    def close(self):
        self.cut()
        _shut(self._listener)
        self._listener.close()

    def _drop_connections(self):
        while self._sockets:
            _shut(self._sockets.pop())

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                if self._state == "cut":
                    near.close()
                else:
                    _in_background(self._carry, near)

    def _carry(self, near):
        self.connections += 1
        with suppress(OSError), near, socket.create_connection(("127.0.0.1", self._target)) as far:
            self._sockets += [near, far]
            threads = []
            for source, sink in ((near, far), (far, near)):
                source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                in_flight = queue.SimpleQueue()
                threads.append(_in_background(self._receive, source, in_flight))
                threads.append(_in_background(self._deliver, in_flight, sink))
            for thread in threads:
                thread.join()

    def _receive(self, source, in_flight):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if self._state == "up":
                    in_flight.put((time.monotonic() + self.round_trip / 2, data))
        in_flight.put(None)

    def _deliver(self, in_flight, sink):
        with suppress(OSError):
            for due, data in iter(in_flight.get, None):
                time.sleep(max(0, due - time.monotonic()))
                sink.sendall(data)
        _shut(sink)


def _in_background(work, *args):
    thread = threading.Thread(target=work, args=args, daemon=True)
    thread.start()
    return thread


def _shut(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
