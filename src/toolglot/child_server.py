"""A web application served on loopback by a child process that never outlives its parent."""

import gc
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping
from typing import IO

from toolglot.errors import ToolglotError

_GRACE_SECONDS = 10


class ChildServer:
    def __init__(
        self, factory: str, port: int = 0, env: Mapping[str, str] | None = None, log: IO[str] | None = None
    ) -> None:
        """Start `module:function`'s application. Port 0 takes a free one."""
        self._factory = factory
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, factory, str(port)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=env,
            text=True,
            start_new_session=True,  # so that Ctrl-C leaves it up while the parent winds down
        )

    def wait_for_port(self) -> int:
        assert self._process.stdout
        answer = self._process.stdout.readline().strip()
        if not answer.isdigit():
            raise ToolglotError(
                f"{self._factory.partition('.')[0]}'s server did not start: {answer or 'see its log'}"
            )
        return int(answer)

    def stop(self) -> None:
        self._process.communicate()


def _serve(factory: str, port: int) -> None:
    report, sys.stdout = sys.stdout, sys.stderr
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        print(f"port {port} cannot be used ({os.strerror(error.errno or 0)})", file=report)
        return
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    gc.set_threshold(50_000)  # collecting during the imports would take a third of the start
    import uvicorn

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            if self.started:
                print(listener.getsockname()[1], file=report, flush=True)

    config = uvicorn.Config(factory, factory=True, log_level="error", timeout_keep_alive=60)
    server = Server(config)

    def follow_parent() -> None:
        os.read(0, 1)  # returns when the parent closes the pipe or dies
        server.should_exit = True
        threading.Event().wait(_GRACE_SECONDS)
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
    server.run([listener])
    os._exit(0)  # unloading large libraries would keep the parent waiting


if __name__ == "__main__":
    _serve(sys.argv[1], int(sys.argv[2]))
