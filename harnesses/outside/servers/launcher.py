"""`launcher.py LIMIT COMMAND...` runs a stdio server, and passes on LIMIT bytes of its output.

The SDK reads a line of any length. It starts this as the leader of a process group, and kills the
group only if the leader lingers. This also ends what a server leaves behind when it exits, even
after the site was killed.
"""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

TOO_LARGE = "The server's output passed its limit"


def main(limit: str, *command: str) -> None:
    output, into = os.pipe()
    try:
        server = subprocess.Popen(command, stdout=into)
    except OSError as error:
        sys.exit(f"{command[0]} was not found, or cannot be run: {error.strerror}")
    os.close(into)
    relay = threading.Thread(target=_relay, args=(output, int(limit)))
    relay.start()
    server.wait()
    relay.join(1)  # For its last words. A child of the server may hold the pipe open for good.
    os.killpg(os.getpid(), signal.SIGKILL)


def _relay(output: int, room: int) -> None:
    with suppress(BrokenPipeError):
        while chunk := os.read(output, 2**16):
            if (room := room - len(chunk)) < 0:
                print(TOO_LARGE, file=sys.stderr, flush=True)
                os.killpg(os.getpid(), signal.SIGKILL)
            sys.stdout.buffer.write(chunk)
            sys.stdout.buffer.flush()
    os.close(output)  # If the site has gone, the server's next write tells it so.


if __name__ == "__main__":
    main(*sys.argv[1:])
