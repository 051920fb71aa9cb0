"""A program that runs a command for each connection to a socket, as its input and output.

Its arguments are the descriptor of the listening socket, and then the command.
"""

import socket
import subprocess
import sys
import threading
from contextlib import suppress


def carry(connection: socket.socket, command: list[str]) -> None:
    with connection, suppress(OSError):
        subprocess.call(command, stdin=connection.fileno(), stdout=connection.fileno())
        connection.shutdown(socket.SHUT_RDWR)  # What the command has left may still hold it open.


if __name__ == "__main__":
    listener = socket.socket(fileno=int(sys.argv[1]))
    while True:
        with suppress(ConnectionError):
            threading.Thread(target=carry, args=(listener.accept()[0], sys.argv[2:])).start()
