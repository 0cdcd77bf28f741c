"""The recipe: everything that a user decides about a dataset."""

from datetime import date, datetime
from typing import TYPE_CHECKING, Any, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError
from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from toolglot.extensions import SHAPE_NAMES
from toolglot.languages.tags import LanguageTag
from toolglot.recipes.apis import Http, Probing, Source, ToolChoice
from toolglot.recipes.roles import EMBEDDED, Budget, Role
from toolglot.recipes.settings import Settings, VariableName, WebAddress, refuse_unknown_keys
from toolglot.rows import Score

DATASET_NAME = r"^\w[\w.-]{0,63}$"
DATASET_NAME_RULE = "up to 64 letters, digits, '_', '-' and '.'"

if TYPE_CHECKING:
    ShapeName = str
else:
    ShapeName = Literal[SHAPE_NAMES]


class LanguageSettings(Settings):
    rows: PositiveInt | None = None
    """This language's rows. The other languages share the rest."""
    threshold: float | None = Field(None, ge=1, le=5)
    """This language's score threshold."""
    writer: Role | None = None
    """This language's writer."""


class Scoring(Settings):
    filter: bool = True
    """Let the judges drop rows. When false, scores are only recorded, and every doubt drops its row."""
    threshold: float = Field(4.0, ge=1, le=5)
    """The least mean of the five criteria, from every judge."""
    floor: int = Field(3, ge=1, le=5)
    """The least score on any one criterion. A threshold below it lowers it too."""
    min_similarity: float | None = Field(None, ge=0, le=1)
    """Drop a query whose embedding is less close than this to its tool's description. Suits single calls."""
    audit: NonNegativeInt = 5
    """Bad rows planted to test the judges, per defect and language."""
    keep_away_from: list[str] = []
    """Snapshots, such as imported benchmarks. A query that is nearly one of theirs is dropped."""


class Answering(Settings):
    distractors: NonNegativeInt = Field(4, le=100)
    """Other tools offered beside those that a row needs, on average. A row has up to half as many more or fewer."""
    max_result_chars: int = Field(2000, ge=200)
    """A longer result loses the fields that its request does not need. If that is not enough, the row is rejected."""


class Agent(Settings):
    system_prompt: str | None = None
    """A text file with the assistant's policy. It stands in every row."""
    tools: Literal["close", "all"] = "close"
    """Offer the tools that a row needs and some distractors, or all tools in every row."""
    confirm_writes: bool = False
    """The assistant must get a yes before each write. Writes then occur only in dialogues."""


class Questions(Settings):
    file: str = Field(min_length=1)
    """Real users' questions, as JSON Lines, CSV or plain lines. They steer topics, tools and style."""


class Split(Settings):
    by: Literal["tool", "record", "row"] = "tool"
    """Hold out whole tools, the API's records, or single rows. With a policy or all tools, the default is `record`."""
    test_share: float = Field(0.1, ge=0, le=1)
    """The share that is held out."""


class Webhook(Settings):
    url: WebAddress | None = None
    """Where to post JSON about a run that failed, crashed, hit its budget or must pay for new prompts."""
    url_env: VariableName | None = None
    """The variable that holds that address, where the address is itself a secret."""

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if bool(self.url) == bool(self.url_env):
            raise ValueError("needs either url or url_env")
        return self


class Blend(Settings):
    snapshot: str
    """An imported snapshot: a folder, `NAME` or `NAME@VERSION`."""
    weight: PositiveFloat = 1
    """Rows taken from it for each generated row."""


class Publish(Settings):
    url: str = Field(min_length=1)
    """Where to copy each snapshot: a folder, `hf://datasets/OWNER/NAME`, or any fsspec address, such as `s3://bucket/datasets`."""
    public: bool = False
    """Leave out rejects and internal addresses."""
    responses: bool = True
    """Include the raw responses. Only a public copy can do without."""

    @model_validator(mode="after")
    def _hides_responses_everywhere(self) -> Self:
        if not (self.public or self.responses):
            raise ValueError("responses = false needs public = true, since rejects quote responses too")
        return self


class Dask(Settings):
    address: str | None = None
    """A scheduler's address, such as `tcp://scheduler:8786`. Without one, a cluster starts on this machine."""
    workers: PositiveInt = 1
    """The worker processes to start, or to wait for at the scheduler."""


class Recipe(Settings):
    name: str = Field("dataset", pattern=DATASET_NAME)
    """The dataset's name: letters, digits, `_`, `-` and `.`."""
    languages: list[LanguageTag] = Field(["en"], min_length=1)
    """BCP 47 tags."""
    rows: PositiveInt = 100
    """Accepted rows, shared equally among the languages."""
    max_attempts: PositiveInt = 5
    """The most candidates that are drawn for each row asked for."""
    seed: int = 0
    """Another seed gives another dataset."""
    today: date = date(2026, 1, 15)
    """The day on which every query is asked. It is fixed so that a rebuild changes nothing."""
    schedule: str = "0 2 * * *"
    """When `toolglot serve` rebuilds, as a cron expression."""
    timezone: str = "UTC"
    """The schedule's time zone, such as `Europe/Berlin`."""
    max_drop: float = Field(0.2, ge=0, le=1)
    """Fail when the share of rows or live tools lost since the last snapshot is larger than this."""
    embedding_model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    """A BERT-type repository or folder, for tool search and `min_similarity`. With `""`, search matches only words."""
    prompts: str | None = None
    """A folder of templates that replace the built-in ones of the same name."""
    database_url_env: VariableName | None = None
    """The variable that holds a PostgreSQL URL for the cache and probe history. The default is SQLite."""
    sources: list[Source] = Field([Source(location="sandbox", name="sandbox")], min_length=1)
    """Where the APIs are described. The default is the sandbox."""
    shapes: dict[ShapeName, NonNegativeFloat] | None = None
    """A weight for each shape to make, such as `nested = 2`. The default is a mix of all that the tools allow."""
    language: dict[LanguageTag, LanguageSettings] = {}
    """Settings for one language, as `[language.ja]`."""
    tools: ToolChoice = ToolChoice()
    """Which of the collected tools to use."""
    http: Http = Http()
    """How to treat API hosts."""
    probe: Probing = Probing()
    """How often a tool must work before it is used."""
    writer: Role = Role(model=EMBEDDED)
    """The model that writes queries, and that works on tools."""
    judges: list[Role] = Field([Role(model=EMBEDDED)], min_length=1)
    """The models that score queries and read finished conversations. All must pass a row."""
    solver: Role = Role(model=EMBEDDED)
    """The model that makes the calls blind and words the reply."""
    user: Role | None = None
    """The model that words the user's later messages in a dialogue. The default is the writer."""
    agent: Agent = Agent()
    """The assistant that the rows are to train."""
    questions: Questions | None = None
    """What real users ask."""
    score: Scoring = Scoring()
    """What the judges let through."""
    answer: Answering = Answering()
    """What the solver sees."""
    split: Split = Split()
    """How train and test are divided."""
    blend: list[Blend] = []
    """Imported rows to add to the generated ones."""
    publish: Publish | None = None
    """Where to copy the snapshot after each build."""
    dask: Dask | None = None
    """Run the shards on Dask."""
    budget: Budget = Budget()
    """What one run may spend."""
    webhook: Webhook | None = None
    """Whom to tell of a bad run. A plain address may stand for the table."""

    @model_validator(mode="before")
    @classmethod
    def _an_agent_needs_all_its_tools(cls, given: Any) -> Any:
        agent, split = (
            (given.get("agent"), given.get("split", {})) if isinstance(given, dict) else (None, None)
        )
        is_whole = isinstance(agent, dict) and (agent.get("system_prompt") or agent.get("tools") == "all")
        return given | {"split": {"by": "record"} | split} if is_whole and isinstance(split, dict) else given

    @field_validator("languages")
    @classmethod
    def _distinct(cls, tags: list[str]) -> list[str]:
        return list(dict.fromkeys(tags))

    @field_validator("shapes", mode="before")
    @classmethod
    def _known_shapes(cls, given: Any) -> Any:
        return refuse_unknown_keys(given, SHAPE_NAMES)

    @field_validator("webhook", mode="before")
    @classmethod
    def _address_as_table(cls, given: Any) -> Any:
        return {"url": given} if isinstance(given, str) else given

    @field_validator("schedule")
    @classmethod
    def _is_cron(cls, schedule: str) -> str:
        try:
            if len(schedule.split()) != 5:
                raise CronSimError("it needs five fields")
            CronSim(schedule, datetime(2000, 1, 1))
        except CronSimError as error:
            raise ValueError(f"'{schedule}' is no cron expression such as '0 2 * * *': {error}") from None
        return " ".join(schedule.split())

    @field_validator("timezone")
    @classmethod
    def _is_time_zone(cls, name: str) -> str:
        try:
            return ZoneInfo(name).key
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f"'{name}' is no time zone such as 'Europe/Berlin'") from None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        every_role = {"writer", "judges", "solver"}
        if (named := every_role & self.model_fields_set) and named != every_role:
            missing = " and ".join(sorted(every_role - named))
            raise ValueError(
                f'a recipe that names one role must also name {missing}; model = "embedded" will do'
            )
        if strangers := self.language.keys() - set(self.languages):
            raise ValueError(f"[language.{min(strangers)}] is not in languages")
        fixed = [own.rows for own in self.language.values() if own.rows]
        if len(fixed) < len(self.languages) > self.rows - sum(fixed) + len(fixed):
            raise ValueError(f"rows = {self.rows} leaves a language without a row")
        if self.shapes is not None and not any(self.shapes.values()):
            raise ValueError("[shapes] gives no shape a weight; write for example single = 1")
        if self.dask and any(role.is_embedded for role in self.roles.values()):
            raise ValueError("[dask] needs a server for every role: each worker would load an embedded model")
        if self.dask and self.dask.address and not self.database_url_env:
            raise ValueError("dask.address needs database_url_env: machines cannot share a SQLite cache")
        if self.score.min_similarity and not self.embedding_model:
            raise ValueError("score.min_similarity needs an embedding_model")
        unpriced = not any(role.input_price or role.output_price for role in self.roles.values())
        if self.budget.cost and unpriced:
            raise ValueError("budget.cost needs a role with an input_price or output_price")
        return self

    @property
    def judge_roles(self) -> dict[str, Role]:
        if len(self.judges) == 1:
            return {"judge": self.judges[0]}
        return {f"judge {number}": judge for number, judge in enumerate(self.judges, 1)}

    @property
    def roles(self) -> dict[str, Role]:
        writers = {f"writer {tag}": own.writer for tag, own in self.language.items() if own.writer}
        return {"writer": self.writer, **writers, **self.judge_roles, "solver": self.solver} | (
            {"user": self.user} if self.user else {}
        )

    @property
    def is_serial(self) -> bool:
        return all(role.slots() == 1 for role in self.roles.values())

    @property
    def is_batched(self) -> bool:
        return any(role.batch for role in self.roles.values())

    def writer_name(self, language: str) -> str:
        return (
            f"writer {language}" if language in self.language and self.language[language].writer else "writer"
        )

    def user_name(self, language: str) -> str:
        return "user" if self.user else self.writer_name(language)

    def threshold(self, language: str) -> float:
        return self.language.get(language, LanguageSettings()).threshold or self.score.threshold

    def passes(self, score: Score, language: str) -> bool:
        return score.passes(self.threshold(language), self.score.floor)
