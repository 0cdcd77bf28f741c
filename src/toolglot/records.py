"""The contract of every stage: records go in, and each comes out either kept or as a reject with a reason."""

from enum import StrEnum
from typing import Self

from pydantic import BaseModel, ConfigDict

from toolglot.canonical import Json, JsonObject


class Record(BaseModel):
    # Unknown keys are ignored, so that a later release can add some without a new format.
    model_config = ConfigDict(frozen=True, extra="ignore")

    def updated(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


class Reason(StrEnum):
    # collect
    UNREADABLE_SOURCE = "unreadable_source"
    BROKEN_OPERATION = "broken_operation"
    NO_API_FOUND = "no_api_found"
    SAME_TOOL = "same_tool"
    FILTERED = "filtered"
    # probe: the verdicts other than alive, and a record that is still too short
    CALL_FAILED = "call_failed"
    NEEDS_KEY = "needs_key"
    BLOCKED = "blocked"
    DEAD = "dead"
    NOT_PROBED = "not_probed"
    ON_PROBATION = "on_probation"
    # any model's reply
    TRUNCATED = "truncated"
    REFUSED = "refused"
    UNREADABLE_REPLY = "unreadable_reply"
    # generate and score
    DECLINED = "declined"
    INVALID_CALL = "invalid_call"
    WRONG_LANGUAGE = "wrong_language"
    STRAY_SCRIPT = "stray_script"
    LEAKED_MARKUP = "leaked_markup"
    IMPOSSIBLE_VALUE = "impossible_value"
    UNGROUNDED = "ungrounded"
    LEAKED_NAME = "leaked_name"
    DUPLICATE = "duplicate"
    NEAR_BENCHMARK = "near_benchmark"
    OFF_TOPIC = "off_topic"
    LOW_SCORE = "low_score"
    # answer
    SOLVER_DISAGREED = "solver_disagreed"
    API_UNAVAILABLE = "api_unavailable"
    RESULT_TOO_LONG = "result_too_long"
    WRONG_CALL = "wrong_call"
    UNANSWERED = "unanswered"
    UNFAITHFUL_REPLY = "unfaithful_reply"
    AGAINST_POLICY = "against_policy"
    BAD_USER_TURN = "bad_user_turn"
    REVIEWED = "reviewed"
    BAD_SIMULATION = "bad_simulation"
    # snapshot
    SURPLUS = "surplus"


UNUSABLE_REPLY = {Reason.TRUNCATED, Reason.REFUSED, Reason.UNREADABLE_REPLY}


class Reject(Record):
    """Something that a stage dropped. `id` names it: a row's id, a tool's name, or a place in a file."""

    id: str
    reason: Reason
    detail: str
    tool: str | None = None
    language: str | None = None
    shape: str | None = None
    query: str | None = None
    scores: list[JsonObject] = []
    calls: list[JsonObject] = []  # those that the writer intended
    tools: list[JsonObject] = []  # those that the solver was offered
    messages: list[JsonObject] = []  # the conversation, as far as it got
    doubts: list[str] = []


class Rejected(Exception):
    """Raised by a step to drop the one item that it is working on. The others go on."""

    def __init__(self, reason: Reason, detail: str, **evidence: Json) -> None:
        """`evidence` holds further columns of the item's `Reject`."""
        super().__init__(reason, detail)
        self.reason, self.detail, self.evidence = reason, detail, evidence

    def __str__(self) -> str:
        return self.detail


class CallFailed(Rejected):
    """The API would not do it. `error` is its own refusal, where it gave one that a model can be shown."""

    def __init__(self, detail: str, error: Json) -> None:
        super().__init__(Reason.CALL_FAILED, detail)
        self.error = error


class ServerRefused(Rejected):
    """A model's server gave no reply to this one request. That says nothing of the model, and is not remembered."""

    def __init__(self, detail: str) -> None:
        super().__init__(Reason.REFUSED, detail)


class NotCached(Rejected):
    """Raised in a dry run, in place of sending a request."""

    def __init__(self) -> None:
        super().__init__(Reason.NOT_PROBED, "it is not in the cache")
