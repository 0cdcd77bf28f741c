"""A dialogue as one request, worded by a model from its calls, as in API-BLEND."""

from collections.abc import Iterable, Iterator
from itertools import islice

from pydantic import BaseModel, Field

from toolglot.concurrency import BackgroundLoop, all_finished
from toolglot.conversation import call_message, text_message
from toolglot.languages.tags import language_name
from toolglot.models.model import Model
from toolglot.rejects import Reject, Rejected
from toolglot.rows import Row
from toolglot.shapes.assembly import reassembled

_AT_ONCE = 500


class _Worded(BaseModel):
    request: str = Field(min_length=1)


def worded(outcomes: Iterable[Row | Reject], writer: Model, loop: BackgroundLoop) -> Iterator[Row | Reject]:
    waiting = iter(outcomes)
    while batch := list(islice(waiting, _AT_ONCE)):
        yield from loop.run(all_finished(_worded(outcome, writer) for outcome in batch))


async def _worded(row: Row | Reject, writer: Model) -> Row | Reject:
    if isinstance(row, Reject):
        return row
    purposes = {tool["function"]["name"]: tool["function"]["description"] for tool in row.tools}
    wanted = [{"purpose": purposes[call.name], "arguments": call.arguments} for call in row.calls]
    values = {"language": language_name(row.language), "facts": {"wanted": wanted}}
    try:
        request = (await writer.ask_json("imports/request", values, _Worded)).request
    except Rejected as rejected:
        return Reject(id=row.id, reason=rejected.reason, detail=rejected.detail, query=row.query)
    return reassembled(row, query=request, messages=[text_message("user", request), call_message(row.calls)])
