"""The openai client for a role, and a check that its server is there."""

import socket
from urllib.parse import urlsplit

import httpx2
import openai

from toolglot.calling.network import proxy_for
from toolglot.errors import ToolglotError
from toolglot.models.connection import CONNECT_SECONDS, Connection, ServerClient
from toolglot.models.embedded import EmbeddedTransport
from toolglot.recipes.roles import Role
from toolglot.recipes.settings import read_secret


def key_of(name: str, role: Role) -> str:
    return read_secret(role.api_key_env, f"the {name}") if role.api_key_env else ""


def base_url_of(role: Role) -> str:
    return (role.base_url or "http://embedded.invalid/v1").rstrip("/")


def open_client(role: Role, key: str) -> openai.AsyncOpenAI:
    if role.base_url is None:
        embedded = httpx2.AsyncClient(transport=EmbeddedTransport(role.model_id), trust_env=False)
        return openai.AsyncOpenAI(
            base_url=base_url_of(role), api_key="unused", max_retries=0, http_client=embedded
        )
    in_header = {role.api_key_header: key} if role.api_key_header else {}
    return ServerClient(
        base_url=base_url_of(role),
        # Never empty: the client would fall back on OPENAI_API_KEY and send that to any server.
        api_key=key if key and not in_header else "unused",
        default_headers=role.headers | in_header,
        default_query=role.query,
        timeout=role.timeout_seconds,
        max_retries=0,
        http_client=Connection(role, role.base_url),
    )


def check_reachable(name: str, role: Role) -> None:
    """Open a connection and send nothing."""
    if role.base_url is None:
        return
    proxy = proxy_for(role.base_url)
    address = urlsplit(proxy or role.base_url)
    port = address.port or (443 if address.scheme == "https" else 80)
    try:
        socket.create_connection((address.hostname, port), CONNECT_SECONDS).close()
    except (OSError, UnicodeError) as error:
        route = f" through the proxy {address.hostname}" if proxy else ""
        raise ToolglotError(f"cannot reach the {name} at {role.base_url}{route}: {error}") from None
