"""A recipe's own command for a reset."""

import asyncio
import os
import shlex
import signal
from contextlib import suppress
from pathlib import Path

_INHERITED = ("HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER")  # as for a server


def is_command(entry: str) -> bool:
    """As against the name of a tool."""
    return " " in entry.strip() or "/" in entry


async def run_command(command: str, folder: Path | None, seconds: float) -> str | None:
    """Without a shell. Returns what went wrong, if anything."""
    try:
        process = await asyncio.create_subprocess_exec(
            *shlex.split(command),
            cwd=folder,
            env={name: os.environ[name] for name in _INHERITED if name in os.environ},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.PIPE,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        return f"it cannot be run: {error}"
    try:
        _, said = await asyncio.wait_for(process.communicate(), seconds)
    except TimeoutError:
        return f"it took more than {seconds:g} s"
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    last = said.decode(errors="replace").strip().rpartition("\n")[2][:400]
    return f"exit status {process.returncode}: {last}" if process.returncode else None
