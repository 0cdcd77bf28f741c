"""Starting Prefect. Import this before Prefect itself, which reads its settings only once."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from urllib.parse import quote

from toolglot.child_server import ChildServer
from toolglot.concurrency import BackgroundLoop
from toolglot.errors import Damaged, ToolglotError
from toolglot.storage.database import is_damaged, misread_in_url
from toolglot.storage.files import write_text
from toolglot.storage.workspace import Workspace

SERVE_LOCK = ".serve"

_CLIENT = {
    "DO_NOT_TRACK": "1",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_LOGGING_EXTRA_LOGGERS": "toolglot",
    "PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW": "ignore",
    # The command line tells of failures itself, in one line.
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_RESULTS_PERSIST_BY_DEFAULT": "false",
}
_SERVER = {
    "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
    "PREFECT_SERVER_DATABASE_TIMEOUT": "60",
    # By default, task runs are recorded so slowly that most are lost when the server stops.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "500",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": "1",
}
_WITHOUT_UI = {
    "PREFECT_SERVER_UI_ENABLED": "false",
    **{
        f"PREFECT_SERVER_SERVICES_{service}_ENABLED": "false"
        for service in ("SCHEDULER", "LATE_RUNS", "FOREMAN", "PAUSE_EXPIRATIONS", "CANCELLATION_CLEANUP")
    },
}


def configure_prefect(workspace: Workspace) -> None:
    for name, value in _CLIENT.items():
        os.environ.setdefault(name, value)
    if "prefect" not in sys.modules and not os.environ.get("PREFECT_API_URL"):
        workspace.prefect.mkdir(parents=True, exist_ok=True)
        os.environ.setdefault("PREFECT_HOME", str(workspace.prefect))


@contextmanager
def prefect_engine(workspace: Workspace, *, ui_port: int | None = None) -> Iterator[str]:
    """Point Prefect at PREFECT_API_URL, or else at the workspace's own server. Yields the API's address."""
    configure_prefect(workspace)
    with ExitStack() as stack:
        address = os.environ.get("PREFECT_API_URL")
        if address:
            _check_reachable(address)
        else:
            _never_proxy("127.0.0.1")
            serving = _served_address(workspace) if ui_port is None else None
            address = serving or stack.enter_context(_own_server(workspace, ui_port))
        from prefect.settings import PREFECT_API_URL, temporary_settings

        stack.enter_context(temporary_settings({PREFECT_API_URL: address}))
        stack.callback(_send_logs)
        yield address


def _check_reachable(address: str) -> None:
    import httpx

    from toolglot.network import is_loopback

    if is_loopback(host := httpx.URL(address).host):
        _never_proxy(host)
    try:
        httpx.get(f"{address.rstrip('/')}/health", timeout=30)
    except httpx.HTTPError as error:
        raise ToolglotError(
            f"cannot reach the Prefect server at {address} (PREFECT_API_URL): {error}"
        ) from None


def _never_proxy(host: str) -> None:
    """Prefect's client would send even loopback requests to a proxy."""
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
    if exempt != "*" and host not in exempt.split(","):
        os.environ["no_proxy"] = os.environ["NO_PROXY"] = f"{exempt},{host}".lstrip(",")


def _served_address(workspace: Workspace) -> str | None:
    """The server of a `toolglot serve` that is running in this workspace."""
    file = workspace.prefect / "address"
    return file.read_text() if workspace.is_locked(SERVE_LOCK) and file.exists() else None


@contextmanager
def _own_server(workspace: Workspace, ui_port: int | None) -> Iterator[str]:
    """Prefect's ephemeral server would outlive a killed build, and drop the last task runs of a finished one."""
    workspace.prefect.mkdir(parents=True, exist_ok=True)
    database = workspace.prefect / "prefect.db"
    # Prefect would put the path in its URL unquoted.
    quoted = {"PREFECT_API_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{quote(str(database))}"}
    ui = {
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(workspace.prefect / "ui"),
        "PREFECT_API_URL": f"http://127.0.0.1:{ui_port}/api",
    }
    env = (
        _SERVER
        | (_WITHOUT_UI if ui_port is None else ui)
        | (quoted if misread_in_url(database) else {})
        | os.environ
        | {"PREFECT_HOME": str(workspace.prefect)}
    )
    with ExitStack() as stack:
        log = stack.enter_context((workspace.prefect / "server.log").open("a"))
        with workspace.lock(".prefect"):  # two servers must not migrate one database at once
            server = ChildServer("prefect.server.api.server:create_app", ui_port or 0, env, log)
            stack.callback(server.stop)
            import_module("toolglot.flows.build")  # slow, so done while the server starts
            try:
                address = f"http://127.0.0.1:{server.wait_for_port()}/api"
            except ToolglotError:
                if not is_damaged(database):
                    raise
                raise Damaged(
                    f"{database} is damaged. Delete it with its -wal and -shm files; "
                    "only the history in the Prefect UI is lost"
                ) from None
        if ui_port is not None:
            write_text(workspace.prefect / "address", address)
            stack.callback((workspace.prefect / "address").unlink)
        yield address


def _send_logs() -> None:
    from prefect.logging.handlers import APILogHandler

    with BackgroundLoop() as loop:  # `flush` would not wait where an event loop is running
        loop.run(APILogHandler.aflush())


def wait_for_task_runs(flow_run: str, expected: int, seconds: float = 15) -> None:
    """Task runs reach the database some time after they end. Wait, so that a later UI shows them."""
    from prefect import get_client
    from prefect.client.schemas.filters import TaskRunFilter

    ended = {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED", "CANCELLED"]}}
    wanted = TaskRunFilter.model_validate({"flow_run_id": {"any_": [flow_run]}, "state": ended})
    deadline = time.monotonic() + seconds
    with get_client(sync_client=True) as client:
        while expected and time.monotonic() < deadline:
            if client.read_task_runs(task_run_filter=wanted, offset=expected - 1, limit=1):
                return
            time.sleep(0.2)
