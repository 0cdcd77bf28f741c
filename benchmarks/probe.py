"""Probe many operations on many loopback hosts, a tenth of which accept connections and never answer.

    python benchmarks/probe.py [--operations 5000] [--hosts 200]

The hosts are ports of a second process. All settings are the defaults.
"""

import argparse
import asyncio
import json
import multiprocessing
import resource
import tempfile
import time
from collections import Counter
from contextlib import suppress
from multiprocessing.connection import Connection

from toolglot.apis.executors import Executors
from toolglot.apis.http.executor import HttpExecutor
from toolglot.apis.http.web import Web
from toolglot.operations import Binding, Operation
from toolglot.probing.history import History
from toolglot.probing.prober import probe_tools
from toolglot.recipes.apis import Http, Probing, Source
from toolglot.secrets import Secrets
from toolglot.storage.database import open_database
from toolglot.tools import Tool


async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while True:
            path = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode()
            body = json.dumps({"data": [{"id": n, "name": f"{path} {n}"} for n in range(1, 6)]}).encode()
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
    writer.close()


async def stall(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(ConnectionError):
        await reader.read()
    writer.close()


def serve(hosts: int, pipe: Connection) -> None:
    async def run() -> None:
        handlers = [stall if number % 10 == 9 else answer for number in range(hosts)]
        servers = [await asyncio.start_server(handler, "127.0.0.1", 0) for handler in handlers]
        pipe.send([server.sockets[0].getsockname()[1] for server in servers])
        await asyncio.Event().wait()

    asyncio.run(run())


def tool_of(source: Source, number: int) -> Tool:
    """By turns a list, and a look-up whose id must come from that list."""
    ids = ["id"] if number % 2 else []
    path = f"/kind{number // 2}" + "/{id}" * len(ids)
    bindings = [Binding(argument=name, name=name, location="path") for name in ids]
    return Tool(
        name=f"{source.name}_{number}",
        description=path,
        parameters={"type": "object", "properties": {n: {"type": "integer"} for n in ids}, "required": ids},
        app=source.name,
        source=source.name,
        operation=Operation(method="GET", base_url=source.base_url, path=path, bindings=bindings),
    )


async def no_sandbox() -> int:
    raise AssertionError("no source is the sandbox")


async def measure(ports: list[int], operations: int, history: History) -> None:
    urls = [f"http://127.0.0.1:{port}" for port in ports]
    sources = [Source(location=url, name=f"host{n}", base_url=url) for n, url in enumerate(urls)]
    tools = [tool_of(sources[n % len(sources)], n // len(sources)) for n in range(operations)]
    for night in ("first", "second"):
        secrets = Secrets()
        web = Web(Http(), sources, secrets, no_sandbox)
        started, cpu = time.monotonic(), time.process_time()
        probes = await probe_tools(
            tools,
            Executors(sources, http=HttpExecutor(web, sources, secrets, "key")),
            history,
            Probing(),
            None,
        )
        await web.aclose()
        figures = {
            "night": night,
            "seconds": round(time.monotonic() - started, 1),
            "cpu_seconds": round(time.process_time() - cpu, 1),
            "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
            "verdicts": Counter(probe.verdict for probe in probes),
            "links": sum(len(probe.links) for probe in probes),
        }
        print(json.dumps(figures), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--operations", type=int, default=5000)
    parser.add_argument("--hosts", type=int, default=200)
    options = parser.parse_args()
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(options.hosts, theirs), daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        history = History(open_database(f"sqlite:///{folder}/history.db"))
        asyncio.run(measure(ours.recv(), options.operations, history))


if __name__ == "__main__":
    main()
