"""The recipe's tables about APIs: where they are described, which to take, and how to call them."""

from typing import Literal, Self

import regex
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator, model_validator

from toolglot.canonical import JsonObject
from toolglot.languages.tags import LanguageTag
from toolglot.operations import KeyPlace, Operation
from toolglot.recipes.settings import Settings, VariableName, WebAddress

SANDBOX, INVENTED, RESTART = "sandbox", "invented", "restart"

_LIBRARY = {
    "allow": ["borrow_book", "return_loan", "renew_loan", "place_hold", "cancel_hold"],
    "reset": "POST /_admin/reset",
    "state": "GET /_admin/state",
}
_NEEDED_BY_AUTH = {
    "bearer": ["token_env"],
    "api_key": ["token_env"],
    "basic": ["username_env"],
    "oauth": ["client_id_env", "client_secret_env", "token_url"],
}


class Auth(Settings):
    type: Literal["bearer", "basic", "api_key", "oauth"]
    """The kind of credential. `oauth` is the client credentials grant."""
    token_env: VariableName | None = None
    """The variable that holds the bearer token or API key."""
    header: str | None = None
    """The header for an API key, where the spec does not say."""
    query: str | None = None
    """The query parameter for an API key, where the spec does not say."""
    # Newer keys are left out while unset, since stored hashes cover this table.
    path: str | None = Field(None, exclude_if=lambda path: path is None)
    """The slot for an API key in a path or in `base_url`: `token` for `/bot{token}/getMe`."""
    username_env: VariableName | None = None
    """The variable that holds the user name for `basic`."""
    password_env: VariableName | None = None
    """The variable that holds the password for `basic`. Without it, the password is empty."""
    client_id_env: VariableName | None = None
    """The variable that holds the OAuth client id."""
    client_secret_env: VariableName | None = None
    """The variable that holds the OAuth client secret."""
    token_url: WebAddress | None = None
    """Where OAuth tokens are issued."""
    scopes: list[str] = []
    """The OAuth scopes to ask for."""
    audience: str | None = Field(None, exclude_if=lambda audience: audience is None)
    """The API that an OAuth token is for, where the server asks for that, as Auth0 does."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if missing := [key for key in _NEEDED_BY_AUTH[self.type] if not getattr(self, key)]:
            raise ValueError(f"type '{self.type}' needs {' and '.join(missing)}")
        if self.path and (self.header or self.query or self.type != "api_key"):
            raise ValueError("path needs type 'api_key', and neither header nor query")
        return self

    @property
    def variables(self) -> list[str]:
        """Those that must hold a value."""
        return [getattr(self, key) for key in _NEEDED_BY_AUTH[self.type] if key.endswith("_env")]

    @property
    def place(self) -> KeyPlace | None:
        """None for an API key that goes where the spec says."""
        if self.header:
            return KeyPlace(location="header", name=self.header)
        if self.query:
            return KeyPlace(location="query", name=self.query)
        if self.path:
            return KeyPlace(location="path", name=self.path)
        return None if self.type == "api_key" else KeyPlace(location="header", name="Authorization")


class Mask(Settings):
    fields: list[str] = []
    """Fields of a response whose values are replaced by stable fakes, at any depth and in any letter case."""
    patterns: list[str] = []
    """Regular expressions whose matches are replaced, in any text of a response."""

    @field_validator("patterns")
    @classmethod
    def _compile(cls, patterns: list[str]) -> list[str]:
        for pattern in patterns:
            try:
                regex.compile(pattern)
            except regex.error as error:
                raise ValueError(f"'{pattern}' is no regular expression: {error}") from None
        return patterns


class VerdictField(Settings):
    pointer: str = Field(pattern="^/")
    """The field, as a JSON Pointer such as `/header/resultCode`."""
    success: list[bool | int | str] = []
    """The values that mean success. Any other is a failure."""
    failure: list[bool | int | str] = []
    """Or the values that mean failure. Any other is a success, and so is a response without the field."""

    @model_validator(mode="after")
    def _has_one_list(self) -> Self:
        if bool(self.success) == bool(self.failure):
            raise ValueError("needs either success or failure")
        return self


class SourceExample(Settings):
    tool: str
    """The tool's name, as `toolglot tools` prints it."""
    arguments: JsonObject = {}
    """Arguments that work."""
    language: LanguageTag | None = None
    """The language of the query, or the one whose region the arguments suit."""
    query: str | None = None
    """A query that asks for this call."""
    thought: str | None = None
    """What an assistant would work out from that query, in a sentence."""
    reply: str | None = None
    """A good reply to that query."""


class Source(Settings):
    location: str = Field(min_length=1)
    """A file (also `mcp.json` or `tools.py`), folder, glob or URL, relative to the recipe; `sandbox`; `invented`."""
    name: str = ""
    """What messages and provenance call this source. The default comes from the location."""
    base_url: WebAddress | None = None
    """Send calls here, in place of the server that the spec names."""
    public_url: WebAddress | None = None
    """The address that stands in results for the server that is called, such as a staging host."""
    allow: list[str] = []
    """Writes that may be sent, each a tool's name or `POST /path`. Whatever is no GET and not in `reads` is a write."""
    reads: list[str] = []
    """Operations that change nothing though they are no GET, such as `POST /search`."""
    writes: list[str] = []
    """For a Python file: the functions and methods that change something. Methods need no `allow`."""
    reset: str | None = Field(None, min_length=1)
    """What restores the seeded state: `POST /path`; or for MCP and Python, a tool, a command or `restart`."""
    state: str | None = Field(None, min_length=1)
    """What shows all that writes can change: `GET /path`; or for MCP and Python, a tool."""
    env: list[VariableName] = []
    """For a Python file: the environment variables that it gets. Their values are secrets."""
    uncallable: Literal["simulated", "schema"] | None = None
    """Make labelled rows from keyed or state-changing operations too: with model-written responses, or none."""
    auth: Auth | list[Auth] | None = None
    """The credential to send, or a list of those that are sent together."""
    headers: dict[str, str] = {}
    """Fixed headers for every call. Secrets belong in `auth`."""
    mask: Mask = Mask()
    """Personal data to replace in responses."""
    # Left out where it is unset, since stored hashes cover this table.
    verdict: VerdictField | None = Field(None, exclude_if=lambda verdict: verdict is None)
    """The field of a 2xx response that says whether an HTTP call worked, in place of toolglot's own rules."""
    country: str | None = None
    """The country of these APIs, as an ISO code or `global`."""
    category: str | None = None
    """The category of these APIs."""
    examples: list[SourceExample] = []
    """Example arguments and queries, per tool and language."""
    domains: PositiveInt | list[str] = 10
    """For `invented`: how many domains the writer proposes, or your own list of them."""

    @field_validator("location")
    @classmethod
    def _built_in_in_any_case(cls, location: str) -> str:
        return word if (word := location.strip().lower()) in (SANDBOX, INVENTED) else location

    @field_validator("auth", mode="wrap")
    @classmethod
    def _each_in_its_own_place(cls, given: object, _: object) -> Auth | list[Auth] | None:
        # Left to pydantic, a fault would be told twice: for a table, and for a list.
        if not isinstance(given, list):
            return None if given is None else Auth.model_validate(given)
        several = [Auth.model_validate(one) for one in given]
        keys = [auth.place for auth in several if auth.type == "api_key"]
        if len({auth.place for auth in several}) < len(several) or (len(keys) > 1 and None in keys):
            raise ValueError("each credential needs a header, query or path of its own")
        return several

    @property
    def credentials(self) -> list[Auth]:
        return [self.auth] if isinstance(self.auth, Auth) else self.auth or []

    @model_validator(mode="after")
    def _state_has_a_start(self) -> Self:
        if self.state and not self.reset:
            raise ValueError("state needs reset: two end states compare only from the same start")
        return self

    def for_operation(self, operation: Operation | None) -> "Source":
        """The settings that hold for one of its tools. The sandbox's library and a Python class bring their own."""
        if operation and (owner := operation.owner):
            return self.updated(allow=[operation.path], reset=f"{owner}.__init__", state=f"{owner}.__dict__")
        if self.location == SANDBOX and operation and (operation.base_url or "").endswith("/library"):
            return self.updated(**_LIBRARY)
        is_beyond = self.location == SANDBOX or (operation and operation.is_beyond_reset)
        return self.updated(reset=None, state=None) if is_beyond and self.reset else self

    @property
    def fallback(self) -> Literal["simulated", "schema"] | None:
        """How rows are made from tools that cannot be called."""
        return self.uncallable or ("simulated" if self.location == INVENTED else None)


class ToolChoice(Settings):
    names: list[str] = []
    """Keep only tools whose name matches one of these globs."""
    exclude: list[str] = []
    """Drop tools whose name matches one of these globs."""
    tags: list[str] = []
    """Keep only tools with one of these tags."""
    methods: list[str] = []
    """Keep only tools with one of these HTTP methods."""
    countries: list[str] = []
    """Keep only tools of these countries."""
    categories: list[str] = []
    """Keep only tools of these categories."""
    licences: list[str] = []
    """Keep only tools whose stated licence matches one of these globs."""
    complete_docs: bool = False
    """Have the writer complete thin documentation."""


class Http(Settings):
    deadline_seconds: PositiveFloat = 10
    """The longest that one request may take, from connecting to its last byte."""
    max_response_bytes: PositiveInt = 2_000_000
    """The largest API response that is read, after decompression."""
    host_concurrency: PositiveInt | None = None
    """Requests in flight per host. The default is 2, and 32 on loopback."""
    host_requests_per_second: PositiveFloat | None = None
    """The pace per host. The default is 1, and no limit on loopback."""
    avoid_hosts: list[str] = []
    """Hosts that are never contacted, with their subdomains."""
    private_hosts: list[str] = []
    """Loopback or private hosts that a spec may lead to, besides those in a `location` or `base_url`."""
    contact: str | None = None
    """An address for API owners to reach you at, added to the User-Agent."""


class Probing(Settings):
    calls: PositiveInt = 1
    """Calls per tool in each round. All must succeed."""
    rounds: PositiveInt = 1
    """Good rounds that a tool needs before it is used."""
    hours_apart: NonNegativeFloat = 0
    """The least time between the rounds that count."""
    retire_after: PositiveInt = 3
    """Failed rounds in a row that retire a tool which has worked."""
    expiry_days: PositiveFloat | None = None
    """How long samples and recorded responses last. By default, until the tool or its response shape changes."""


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def is_path(location: str) -> bool:
    return location not in (SANDBOX, INVENTED) and not is_url(location)
