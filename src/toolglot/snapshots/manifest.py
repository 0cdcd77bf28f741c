"""A snapshot's account of itself."""

from datetime import datetime

from toolglot.canonical import Json, JsonObject, digest
from toolglot.records import Record, Reject
from toolglot.reports import AuditResult, Change, Shortfall, StageReport
from toolglot.storage.ledger import Spending
from toolglot.tools import Tool

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
CARD = "README.md"
TOOLS = "tools.parquet"
RESPONSES = "responses.parquet"
REJECTS = "rejects.parquet"


class Provenance(Record):
    """How the rows came to be. Only what `_is_outdated` in writing.py names can make a snapshot new."""

    run: str
    recipe: JsonObject | None = None
    models: dict[str, str] = {}  # by role
    prompt_hashes: dict[str, str] = {}
    stages: list[StageReport] = []
    spending: list[Spending] = []
    shortfalls: list[Shortfall] = []
    audit: list[AuditResult] = []
    quality: JsonObject = {}
    unserved_questions: list[str] = []
    notes: list[str] = []  # what a reader must know before trusting the rows

    @property
    def private_hosts(self) -> set[str]:
        return {host.lower() for host in (self.recipe or {}).get("http", {}).get("private_hosts", ())}


class Manifest(Provenance):
    format: int = FORMAT_VERSION
    name: str
    version: str
    parent: str | None
    created: datetime
    toolglot: str
    digest: str  # of the rows and the tool definitions
    rows: int
    tools: int
    live_tools: int
    counts: dict[str, dict[str, int]]  # rows by split, language, shape, country, category and verification
    tool_rows: dict[str, int] = {}  # for each tool, the rows that call it
    change: Change | None
    checksums: dict[str, str]  # SHA-256, by path
    copy_of: str | None = None  # in a public copy, a digest of what it was made from

    @property
    def data_digest(self) -> str:
        """Names the data files. A public copy's bytes vary with the libraries that wrote it, so it names its origin."""
        files = {name: checksum for name, checksum in self.checksums.items() if name.endswith(".parquet")}
        return self.copy_of or digest(files)


class ListedTool(Tool):
    """A row of tools.parquet: a tool that rows may offer or call."""

    split: str | None = None
    verification: str
    verdict: str | None = None
    evidence: str | None = None
    uptime: float | None = None
    latency_seconds: float | None = None
    drifted: bool = False


class Response(Record):
    """A row of responses.parquet: one call's result, as the rows hold it."""

    tool: str
    arguments: JsonObject
    result: Json
    verification: str


class StageReject(Reject):
    stage: str
