"""What probing learns about a tool."""

from toolglot.canonical import Json, JsonObject
from toolglot.records import Record
from toolglot.tools import Verdict


class Sample(Record):
    """A call that worked."""

    arguments: JsonObject
    result: Json


class Link(Record):
    """A result that feeds another tool, confirmed by running both."""

    consumer: str
    pointers: dict[str, str]  # the consumer's argument -> a JSON Pointer into this tool's result
    arguments: JsonObject  # the consumer's other arguments in the confirming call


class Probe(Record):
    tool: str
    verdict: Verdict
    evidence: str
    # Not the same as alive: a tool outlasts a failed round, and a new one may still lack its record.
    usable: bool = False
    # Prompts and keys are made of these three, so they change only when the samples are recorded anew.
    samples: list[Sample] = []
    links: list[Link] = []
    recording: int = 0
    # These tell of the tool's history.
    uptime: float | None = None
    latency_seconds: float | None = None
    drifted: bool = False
    qualifies_at: str | None = None
