import socket
import threading

import httpx
import pytest
import uvicorn

from toolglot.sandbox import APPS
from toolglot.sandbox.server import create_app


@pytest.fixture(scope="session")
def sandbox_client():
    with socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        server = uvicorn.Server(uvicorn.Config(create_app(), log_config=None))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
            yield client
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="session")
def documents(sandbox_client):
    return {slug: sandbox_client.get(f"/{slug}/openapi.json").json() for slug in APPS}


@pytest.fixture(scope="session")
def operations(documents):
    """Each operation of the flat apps by its id, with the `url` that its document gives."""
    return {
        item["get"]["operationId"]: item["get"] | {"url": document["servers"][0]["url"] + path}
        for slug, document in documents.items()
        if slug != "library"
        for path, item in document["paths"].items()
    }


@pytest.fixture(scope="session")
def call(sandbox_client, operations):
    return lambda name, **arguments: sandbox_client.get(operations[name]["url"], params=arguments)
