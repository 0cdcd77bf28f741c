"""Where a call's result comes from: the API, or a model that stands in for it."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from toolglot.apis.outcomes import Write
from toolglot.apis.response_cache import ResponseCache
from toolglot.arguments import schema_fault
from toolglot.canonical import Json, JsonObject
from toolglot.conversation import call_text
from toolglot.models.model import Model
from toolglot.planning.toolbox import Toolbox
from toolglot.records import Reason, Rejected
from toolglot.tools import Tool


class _Simulated(BaseModel):
    response: Json


@dataclass(frozen=True)
class Results:
    toolbox: Toolbox
    responses: ResponseCache
    simulator: Model

    async def of(self, tool: Tool, arguments: JsonObject, writes: Sequence[Write] = ()) -> Json:
        """After the row's own `writes`."""
        if self.toolbox.verification(tool.name) != "executed":
            return await self._simulated(tool, arguments)
        try:
            return await self.responses.result(tool, self.toolbox.probe(tool.name), arguments, writes)
        except Rejected as failure:
            failure.detail = f"{call_text(tool.name, arguments)}: {failure.detail}"
            raise

    async def _simulated(self, tool: Tool, arguments: JsonObject) -> Json:
        schema = tool.operation and tool.operation.response_schema
        facts = {"tool": tool.definition["function"], "response_schema": schema, "arguments": arguments}
        written = await self.simulator.ask_json(
            "answer/simulate", {"facts": facts}, _Simulated, source=tool.source
        )
        if schema and (fault := schema_fault(schema, written.response)):
            raise Rejected(Reason.BAD_SIMULATION, f"the response does not fit its schema: {fault}")
        return written.response
