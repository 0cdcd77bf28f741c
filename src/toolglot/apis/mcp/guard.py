"""Stands between toolglot and a server's process: python guard.py MAX_BYTES COMMAND...

It passes on nothing but messages of a bounded size. It leads its process group, and ends all of it when the server
or toolglot ends, also by a kill. It imports only the standard library, since it starts with every server.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from typing import IO

_GRACE_SECONDS, _POLL_SECONDS = 1, 0.05


def main(max_bytes: int, command: list[str]) -> None:
    parent, last_words, over = os.getppid(), deque[bytes](maxlen=20), threading.Event()
    try:
        server = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
    except OSError as error:
        sys.exit(f"{command[0]} cannot be run: {error.strerror}")

    def pass_requests(pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:
            while chunk := os.read(0, 65_536):
                pipe.write(chunk)
                pipe.flush()
        with suppress(subprocess.TimeoutExpired):
            server.wait(_GRACE_SECONDS)
        over.set()

    def pass_replies(pipe: IO[bytes]) -> None:
        with suppress(OSError):
            while line := pipe.readline(max_bytes + 1):
                if len(line) > max_bytes:
                    last_words.append(
                        f"its reply is larger than http.max_response_bytes, {max_bytes}\n".encode()
                    )
                    break
                # A server that prints without ending the line puts that before its next message.
                if b'"jsonrpc"' in line and (start := line.find(b'{"')) >= 0:
                    sys.stdout.buffer.write(line[start:])
                    sys.stdout.buffer.flush()
        over.set()

    def keep_errors(pipe: IO[bytes]) -> None:
        last_words.extend(iter(lambda: pipe.readline(2000), b""))

    pumps = {pass_requests: server.stdin, pass_replies: server.stdout, keep_errors: server.stderr}
    for pump, pipe in pumps.items():
        threading.Thread(target=pump, args=[pipe], daemon=True).start()
    while not over.wait(_POLL_SECONDS) and server.poll() is None and os.getppid() == parent:
        pass
    time.sleep(_POLL_SECONDS)  # for the last lines
    with suppress(OSError):
        os.write(2, b"".join(list(last_words)))
    server.kill()
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
