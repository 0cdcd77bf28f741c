"""A source's credential: what it is, and where it may go."""

import asyncio
import base64
import math
import os
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote, quote_plus, unquote

import httpx

from toolglot.apis.http.requests import key_slot
from toolglot.apis.http.responses import HttpResponse, Unreachable
from toolglot.canonical import from_json
from toolglot.errors import ToolglotError, UsageError
from toolglot.lenient_json import decoded, mapping, prose
from toolglot.network import host_name
from toolglot.operations import KeyPlace
from toolglot.recipes.apis import Auth, Source, is_url
from toolglot.recipes.settings import read_secret
from toolglot.secrets import Secrets
from toolglot.tools import Tool


def is_same_host(known: httpx.URL, other: httpx.URL) -> bool:
    """The same name and port. A step up to HTTPS is allowed, and a step down is not."""
    is_as_safe = other.scheme in (known.scheme, "https")
    return is_as_safe and (host_name(known), known.port) == (host_name(other), other.port)


def is_own_host(source: Source, url: httpx.URL, tool: Tool | None = None) -> bool:
    """Whether the user chose this host for the source, and not a list or a document from elsewhere."""
    home = source.base_url or (source.location if is_url(source.location) else None)
    if not home and tool and tool.operation and _is_local(source.location, tool.origin.partition("#")[0]):
        home = tool.operation.base_url
    return home is not None and is_same_host(httpx.URL(home), url)


@lru_cache(maxsize=4096)
def _is_local(location: str, document: str) -> bool:
    """Whether a document is among a source's own files. One that a list led to is named by its host."""
    path = Path(location).absolute()
    folder = next(folder for folder in (path, *path.parents) if folder.is_dir())
    return os.path.isfile(folder / document)  # noqa: PTH113 - Path.is_file raises for a very long name


def read_credential(auth: Auth, user: str) -> list[str]:
    """A key, or a name and its secret. Raises UsageError for a variable that is not set."""
    values = [read_secret(variable, user) for variable in auth.variables]
    if auth.type == "basic":
        values.append(read_secret(auth.password_env, user, may_be_empty=True) if auth.password_env else "")
    return values


@dataclass
class Credential:
    source: Source
    auth: Auth
    secrets: Secrets
    send: Callable[[httpx.Request], Awaitable[HttpResponse]]

    def __post_init__(self) -> None:
        self._user = f"the source '{self.source.name}'"
        self._value = ""
        self._good_until = 0.0
        self._renewing = asyncio.Lock()

    def place(self, url: httpx.URL, tool: Tool | None) -> KeyPlace | None:
        """None on any host but the source's own, and for an API key whose place no recipe or spec gives."""
        if not is_own_host(self.source, url, tool):
            return None
        return self.auth.place or (tool.operation.key_place if tool and tool.operation else None)

    async def sign(self, request: httpx.Request, place: KeyPlace) -> httpx.Request:
        async with self._renewing:
            if time.monotonic() >= self._good_until:
                self._value, self._good_until = await self._obtain()
        url, headers = request.url, request.headers.copy()
        if place.location == "query":
            pairs = [p for p in url.query.decode().split("&") if p and unquote(p.split("=")[0]) != place.name]
            pairs.append(f"{quote(place.name, safe='')}={quote(self._value, safe='')}")
            url = url.copy_with(query="&".join(pairs).encode())
        elif place.location == "path":
            path, mark, query = url.raw_path.decode().partition("?")
            path = path.replace(key_slot(place.name), quote(self._value, safe=":"))
            url = url.copy_with(raw_path=(path + mark + query).encode())
        elif place.location == "cookie":
            headers["Cookie"] = f"{place.name}={self._value}; {headers.get('Cookie', '')}".rstrip("; ")
        elif place.name.lower() == "authorization":
            scheme = {"api_key": "", "basic": "Basic "}.get(self.auth.type, "Bearer ")
            headers[place.name] = scheme + self._value
        else:
            headers[place.name] = self._value
        return httpx.Request(request.method, url, headers=headers, content=request.content)

    def renew(self, refused: httpx.Request) -> bool:
        """Drop the OAuth token that a request was refused with. False where there can be no other."""
        if self.auth.type != "oauth":
            return False
        if any(self._value in text for text in (unquote(str(refused.url)), *refused.headers.values())):
            self._good_until = 0
        return True

    async def _obtain(self) -> tuple[str, float]:
        *user, secret = read_credential(self.auth, self._user)
        self.secrets.add(secret or user[0])  # without a password, the name is the key
        if self.auth.type == "oauth":
            return await self._ask_for_token(user[0], secret)
        if self.auth.type == "basic":
            return self._basic(user[0], secret), math.inf
        if not (secret.isascii() and secret.isprintable()):
            raise UsageError(f"{self.auth.token_env}, the key of {self._user}, must be one line of ASCII")
        return secret, math.inf

    def _basic(self, user: str, password: str) -> str:
        pair = self.secrets.add(f"{user}:{password}")
        return self.secrets.add(base64.b64encode(pair.encode()).decode())

    async def _ask_for_token(self, client: str, secret: str) -> tuple[str, float]:
        url = self.auth.token_url or ""
        form = {"grant_type": "client_credentials"}
        if self.auth.scopes:
            form["scope"] = " ".join(self.auth.scopes)
        if self.auth.audience:
            form["audience"] = self.auth.audience
        basic = {"Authorization": f"Basic {self._basic(quote_plus(client), quote_plus(secret))}"}
        try:
            response = first = await self.send(httpx.Request("POST", url, data=form, headers=basic))
            # The standard lets a server take the client's secret in the header or in the form.
            if response.status in (400, 401, 403):
                form |= {"client_id": client, "client_secret": secret}
                response = await self.send(httpx.Request("POST", url, data=form))
        except Unreachable as error:
            raise ToolglotError(f"{self._user} got no OAuth token: {error}") from None
        try:
            grant = from_json(response.content)
            token, lifetime = str(grant["access_token"]), float(grant.get("expires_in") or math.inf)
        except (ValueError, LookupError, TypeError):
            # Either way of sending the secret may be the one that the server took.
            said = "; ".join(dict.fromkeys(filter(None, map(self._complaint, (first, response)))))
            advice = f"check token_url, {' and '.join(self.auth.variables)}"
            cause = f"HTTP {response.status}" + (
                f" ({said}); {advice}, scopes and audience" if said else f"; {advice}"
            )
            raise ToolglotError(f"{self._user} was refused an OAuth token: {cause}") from None
        return self.secrets.add(token), time.monotonic() + lifetime * 0.9

    def _complaint(self, response: HttpResponse) -> str:
        error = mapping(decoded(self.secrets.hide(response.text)))
        return prose(error.get("error_description") or error.get("error"), 300)
