"""toolglot, the bare openai client and three peer frameworks, in turn, against one stand-in.

Usage: python benchmarks/throughput.py [generate] [peers] [build] [single] [slow] [scale] [help]

Without a name, all but `scale` run. The peers are installed into --environments on first use.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

HERE = Path(__file__).parent
SLOTS, LATENCY, PROMPTS = 256, 0.25, 5000
LIMIT = SLOTS / LATENCY
PEERS = {
    "curator": ["bespokelabs-curator==0.1.31"],
    "distilabel": ["distilabel[openai]==1.5.3", "requests", "beautifulsoup4"],
    "data_designer": ["data-designer==0.9.7"],
}
# By default the peers report usage and download files.
OFFLINE = dict.fromkeys(
    ["DO_NOT_TRACK", "HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE", "CURATOR_DISABLE_RICH_DISPLAY"], "1"
) | {
    "TELEMETRY_ENABLED": "false",
    "NEMO_TELEMETRY_ENABLED": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "OPENAI_API_KEY": "unused",
}


@dataclass
class Measured:
    seconds: float
    megabytes: int  # the peak of the process and its children together
    requests: int
    span: float  # from the first request to the last reply, as the endpoint saw them
    busy_seconds: float
    output: str

    @property
    def rate(self) -> float:
        return self.requests / self.span


@contextmanager
def standin(latency: str, slots: int) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = str(listener.getsockname()[1])
    options = ["--port", port, "--latency", latency, "--slots", str(slots)]
    with subprocess.Popen([sys.executable, HERE / "standin.py", *options]) as server:
        try:
            httpx.Client(transport=httpx.HTTPTransport(retries=6)).get(f"http://127.0.0.1:{port}/stats")
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def measure(command: list, url: str, folder: Path, env: dict | None = None) -> Measured:
    httpx.get(f"{url}/stats", trust_env=False)
    started, peak = time.monotonic(), 0
    with (folder / "out").open("w") as out, (folder / "err").open("w") as err:
        process = psutil.Popen(command, cwd=folder, env=os.environ | (env or {}), stdout=out, stderr=err)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(
                    peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))
                )
            time.sleep(0.3)
    if process.returncode:
        sys.exit((folder / "err").read_text()[-2000:])
    seconds, stats = time.monotonic() - started, httpx.get(f"{url}/stats", trust_env=False).json()
    moments = [moment for span in stats["spans"].values() for moment in span] or [0, 1]
    requests, span = sum(stats["requests"].values()), max(moments) - min(moments)
    return Measured(
        seconds, peak // 10**6, requests, span, stats["busy_seconds"], (folder / "out").read_text()
    )


def build(url: str, folder: Path, rows: int, *options: str, slots: int = SLOTS, more: str = "") -> Measured:
    roles = "".join(
        f'{table}\nmodel = "{table.strip("[]")}"\nbase_url = "{url}/v1"\nconcurrency = {slots}\n'
        for table in ("[writer]", "[[judges]]", "[solver]")
    )
    folder.mkdir(exist_ok=True)
    (folder / "toolglot.toml").write_text(
        f'languages = ["en", "es", "de", "ja", "ar"]\nrows = {rows}\n{roles}{more}'
    )
    return measure([sys.executable, "-m", "toolglot", "build", "--json", *options], url, folder)


def drive(name: str, url: str, folder: Path, environments: Path) -> float:
    python, env = Path(sys.executable), OFFLINE
    if name in PEERS:
        home = environments / name
        python = home / "bin" / "python"
        if not (home / "ready").exists():
            subprocess.run([sys.executable, "-m", "venv", home], check=True)
            subprocess.run([python, "-m", "pip", "install", "--quiet", *PEERS[name]], check=True)
            (home / "ready").touch()
        tokenizers = home.glob("lib/*/site-packages/litellm/litellm_core_utils/tokenizers")
        env = env | {"TIKTOKEN_CACHE_DIR": str(next(tokenizers, folder)), "HOME": str(folder)}
    command = [python, HERE / "peers" / f"{name}_driver.py", f"{url}/v1", str(PROMPTS), str(SLOTS)]
    return measure(command, url, folder, env).rate


def compare(url: str, folder: Path, names: list[str], environments: Path) -> None:
    ours = build(url, folder / "generate", PROMPTS, "--until", "generate").rate
    report(f"generate: {ours:.0f} requests a second, {ours / LIMIT:.0%} of the limit")
    for name in names:
        theirs = drive(name, url, folder, environments)
        report(f"{name}: {theirs:.0f} requests a second; toolglot has {ours / theirs:.2f} times that")


def whole_build(url: str, folder: Path, rows: int) -> Measured:
    first = build(url, folder, rows)
    report(
        f"{json.loads(first.output)['rows']} rows: {first.seconds:.0f} s, {first.requests} requests, "
        f"{first.requests / first.seconds / LIMIT:.0%} of the limit from start to exit "
        f"({first.rate / LIMIT:.0%} from first request to last), {first.megabytes} MB"
    )
    return first


def requests_per_row(url: str, folder: Path) -> float:
    """From two builds in one workspace, so that the first pays for the proof requests and the audit."""
    singles = "[shapes]\nsingle = 1\n"
    first, second = (build(url, folder, rows, more=singles) for rows in (100, 600))
    before, after = (json.loads(run.output) for run in (first, second))
    if rejected := sum(stage["rejected"] for stage in after["stages"]):
        report(f"{rejected} rows were rejected, and their requests count too")
    return second.requests / (after["rows"] - before["rows"])


def report(line: str) -> None:
    print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["generate", "peers", "build", "single", "slow", "help"])
    parser.add_argument("--environments", type=Path, default=Path.home() / ".cache" / "toolglot-peers")
    options = parser.parse_args()
    parts = set(options.parts)
    with tempfile.TemporaryDirectory() as scratch, standin(str(LATENCY), SLOTS) as url:
        folder = Path(scratch)
        if parts & {"generate", "peers"}:
            compare(url, folder, ["bare", *(PEERS if "peers" in parts else ())], options.environments)
        if parts & {"build", "scale"}:
            first = whole_build(url, folder / "build", 20_000)
            again = build(url, folder / "build", 20_000)
            share = again.seconds / first.seconds
            report(f"unchanged: {again.seconds:.0f} s, {share:.2f} of that, {again.requests} requests")
        if "scale" in parts:
            large = whole_build(url, folder / "scale", 200_000)
            time_taken, memory = large.seconds / first.seconds, large.megabytes / first.megabytes
            report(f"that is {time_taken:.1f} times the time and {memory:.2f} times the memory")
        if "single" in parts:
            report(f"single: {requests_per_row(url, folder / 'single'):.3f} requests a row")
        if "slow" in parts:
            with standin("1,8", 32) as slow_url:
                slow = build(slow_url, folder / "slow", 500, slots=32)
            report(
                f"slow endpoint: slots {slow.busy_seconds / slow.span / 32:.1%} busy over {slow.span:.0f} s"
            )
        if "help" in parts:
            helping = [sys.executable, "-m", "toolglot", "--help"]
            times = timeit.repeat(
                lambda: subprocess.run(helping, check=True, capture_output=True), number=1, repeat=5
            )
            report(f"--help: {sorted(times)[2]:.2f} s")


if __name__ == "__main__":
    main()
