"""The APIs as one row sees them: with its own writes, and no other row's."""

from collections.abc import Iterable

from toolglot.apis.outcomes import Write
from toolglot.arguments import differing_arguments
from toolglot.canonical import Json, JsonObject
from toolglot.conversation import Call, call_text
from toolglot.field_names import naming_arguments, record_ids
from toolglot.records import CallFailed, Reason, Rejected
from toolglot.roles.results import Results
from toolglot.tools import Probe, Tool, Verdict


class World:
    def __init__(self, results: Results) -> None:
        self._results, self._toolbox = results, results.toolbox
        self._replayed: list[Write] = []  # its writes, and every call of a Python object

    @property
    def writes(self) -> list[Write]:
        return [write for write in self._replayed if write.tool.effect == "write"]

    async def peek(self, tool: Tool, arguments: JsonObject) -> Json:
        """The result of a read that the row does not make."""
        return await self._results.of(tool, arguments, self._replayed)

    async def call(self, tool: Tool, arguments: JsonObject) -> Json:
        is_write = tool.effect == "write" and self._toolbox.verification(tool.name) == "executed"
        if is_write and not self._toolbox.usable(tool.name).is_resettable:
            self._check_lasting(tool, arguments)
        result = await self._results.of(tool, arguments, self._replayed)
        self._replayed += [Write(tool, arguments, result)] if is_write or tool.is_method else []
        return result

    def _check_lasting(self, tool: Tool, arguments: JsonObject) -> None:
        """A write that cannot be undone touches only the records of the user's examples, or the row's own."""
        given = [sample.arguments for sample in self._toolbox.probe(tool.name).samples]
        given += [example.arguments for example in tool.examples]
        allowed = {found for one in given for found in _named(tool, one)}
        allowed |= {
            found for write in self.writes for found in record_ids(write.result) - record_ids(write.arguments)
        }
        if strangers := _named(tool, arguments) - allowed:
            detail = (
                f"{call_text(tool.name, arguments)} was not sent: {min(strangers)} is in none of its examples"
            )
            raise Rejected(Reason.INVALID_CALL, f"{detail}, and its source has no reset")
        if any(is_same_call(write.tool, write.arguments, tool, arguments) for write in self.writes):
            raise Rejected(Reason.INVALID_CALL, f"{call_text(tool.name, arguments)} is sent only once")

    def can_compare(self, tool: Tool) -> bool:
        """Whether a write that nobody planned can be sent and judged by its outcome."""
        return self._results.responses.executors.state_of(tool) is not None

    async def ends_like(self, planned: Iterable[Call]) -> bool:
        """Whether the row's writes were these, or left the same state."""
        meant = [(self._toolbox[call.name], call.arguments) for call in planned]
        made = [(write.tool, write.arguments) for write in self.writes]
        if len(made) == len(meant) and all(
            is_same_call(*one, *other) for one, other in zip(made, meant, strict=True)
        ):
            return True
        if not all(self.can_compare(tool) for tool, _ in made + meant):
            return False
        other = World(self._results)
        try:
            for tool, arguments in meant:
                await other.call(tool, arguments)
            return all([await self._state(tool) == await other._state(tool) for tool, _ in made + meant])
        except CallFailed:
            return False

    async def _state(self, tool: Tool) -> Json:
        responses = self._results.responses
        state = responses.executors.state_of(tool) or tool
        unprobed = Probe(tool=state.name, verdict=Verdict.NOT_PROBED, evidence="")
        return await responses.result(state, unprobed, {}, self._replayed)


def is_same_call(tool: Tool, arguments: JsonObject, other: Tool, given: JsonObject) -> bool:
    return tool.name == other.name and not differing_arguments(tool.parameters, arguments, given)


def _named(tool: Tool, arguments: JsonObject) -> set[str]:
    return record_ids(arguments) | {
        str(arguments[name]) for name in naming_arguments(tool) if name in arguments
    }
