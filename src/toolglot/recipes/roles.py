"""The recipe's tables about models."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from toolglot.canonical import JsonObject
from toolglot.recipes.settings import Settings, VariableName, WebAddress

EMBEDDED = "embedded"
DEFAULT_EMBEDDED_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_KEY_HEADERS = {"authorization", "api-key", "x-api-key", "x-goog-api-key"}
_SHAPE_NO_REPLY = {
    *("base_url", "api_key_env", "api_key_header", "headers", "query", "input_price", "output_price"),
    *("cached_input_price", "api", "batch"),
    *("concurrency", "requests_per_minute", "tokens_per_minute", "timeout_seconds", "patience_seconds"),
}


class Role(Settings):
    model: str = Field(min_length=1)
    """The model's name at its server. `embedded` runs one in this process, as does `embedded:REPO_OR_FOLDER`."""
    base_url: WebAddress | None = None
    """The address of an OpenAI-compatible server, up to and including `/v1`."""
    api_key_env: VariableName | None = None
    """The environment variable that holds the key."""
    api_key_header: str | None = None
    """Send the key in this header, such as Azure's `api-key`, and not as a bearer token."""
    api: Literal["chat", "responses"] = "chat"
    """Chat completions, or the Responses API, which newer OpenAI models need for tools with reasoning."""
    batch: bool = False
    """Send the rows' requests through the Batch API: at half the price, with waits of up to a day each."""
    concurrency: PositiveInt = 16
    """Requests in flight. Roles at one address also share the largest of their values."""
    requests_per_minute: PositiveFloat | None = None
    """A limit for this address, kept by even pacing."""
    tokens_per_minute: PositiveFloat | None = None
    """A limit for this address, kept by even pacing."""
    timeout_seconds: PositiveFloat = 300
    """The longest wait for one reply."""
    patience_seconds: PositiveFloat = 60
    """How long the server may keep failing before the run stops."""
    temperature: NonNegativeFloat | None = None
    """The default is 0.9 for writing queries and 0 for everything else."""
    max_tokens: PositiveInt = 2048
    """The longest reply."""
    response_format: Literal["json_schema", "json_object", "none"] = "json_schema"
    """How to ask the server for JSON. The prompts state the shape in any case."""
    omit: list[Literal["temperature", "max_tokens", "seed"]] = []
    """Request fields that this model refuses."""
    extra_body: JsonObject = {}
    """More fields for each request, such as `max_completion_tokens`."""
    headers: dict[str, str] = {}
    """More headers for each request."""
    query: dict[str, str] = {}
    """Query parameters for each request, such as Azure's `api-version`."""
    compact_prompts: bool | None = None
    """Use the short prompts for very small models. The default is true for an embedded model only."""
    input_price: NonNegativeFloat = 0
    """The price of a million input tokens."""
    cached_input_price: NonNegativeFloat | None = None
    """The price of a million input tokens that the server had cached. The default is `input_price`."""
    output_price: NonNegativeFloat = 0
    """The price of a million output tokens."""

    @model_validator(mode="after")
    def _can_be_reached(self) -> Self:
        if self.is_embedded and self.base_url:
            raise ValueError("an embedded model takes no base_url")
        if self.is_embedded and (self.batch or self.api != "chat"):
            raise ValueError("an embedded model has neither batches nor another api")
        if not self.is_embedded and not self.base_url:
            raise ValueError(
                f'needs a base_url; to run the model here, write model = "embedded:{self.model}"'
            )
        if _KEY_HEADERS & {name.lower() for name in self.headers}:
            raise ValueError("a key is never written in a recipe; use api_key_env and api_key_header")
        return self

    @property
    def is_embedded(self) -> bool:
        return self.model.partition(":")[0] == EMBEDDED

    @property
    def model_id(self) -> str:
        """The name that is sent to the server, or what the embedded runtime loads."""
        return (self.model.partition(":")[2] or DEFAULT_EMBEDDED_MODEL) if self.is_embedded else self.model

    def slots(self, processes: int = 1) -> int:
        """One process's share of the requests in flight. The embedded model takes one at a time."""
        return 1 if self.is_embedded else max(1, self.concurrency // processes)

    @property
    def is_compact(self) -> bool:
        return self.is_embedded if self.compact_prompts is None else self.compact_prompts

    @property
    def cache_settings(self) -> JsonObject:
        """The settings that determine replies."""
        named = {"model": self.model_id, "compact_prompts": self.is_compact}
        return named | self.model_dump(exclude=_SHAPE_NO_REPLY | named.keys())

    def cost(
        self, input_tokens: int, output_tokens: int, cached_tokens: int = 0, *, in_batch: bool = False
    ) -> float:
        """`cached_tokens` are among the input."""
        saved = (
            0
            if self.cached_input_price is None
            else cached_tokens * (self.input_price - self.cached_input_price)
        )
        full = (input_tokens * self.input_price - saved + output_tokens * self.output_price) / 1e6
        return full / 2 if in_batch else full


class Budget(Settings):
    requests: PositiveInt | None = None
    """Stop a run at this many model requests."""
    tokens: PositiveInt | None = None
    """Stop a run at this many tokens, input and output together."""
    cost: PositiveFloat | None = None
    """Stop a run at this cost, in the currency of the roles' prices."""
