"""Telling an error in unknown words from a result: a senseless value gets the very same answer."""

from toolglot.apis.executors import Executors
from toolglot.apis.http.executor import steady_text
from toolglot.apis.outcomes import CallOutcome
from toolglot.arguments import fault_in
from toolglot.canonical import Json, JsonObject, digest
from toolglot.tools import Tool, Verdict

_SENSELESS: dict[type, list[Json]] = {
    str: ["zqxjvkwq", "987654321", "ZQX", "ZQ", "1111-11-11"],
    int: [987_654_321],
    float: [987_654_321],
}


class ControlCall:
    """At most one for a tool in a round."""

    def __init__(self, tool: Tool, executors: Executors, refusal: str) -> None:
        self.refusal = refusal  # the digest of an answer that a control call has shown to be an error
        self._tool, self._executors = tool, executors
        self._answer: str | None = None

    async def screened(self, arguments: JsonObject, outcome: CallOutcome, *, may_call: bool) -> CallOutcome:
        """Only a mere message is doubted, so a tool that ignores a value and gives data stays alive."""
        if not (outcome.is_alive and outcome.is_doubtful):
            return outcome
        answer = digest(said := steady_text(outcome.result))
        is_open = may_call and self._answer is None and answer != self.refusal
        if is_open and (senseless := self._senseless(arguments)) != arguments:
            self._answer = digest(steady_text((await self._executors.call(self._tool, senseless)).result))
        if answer not in (self._answer, self.refusal):
            return outcome
        self.refusal = answer
        evidence = (
            f"HTTP {outcome.status} with the answer that a senseless value gets too "
            f"(if it is a success, set the source's verdict): {said}"
        )
        return CallOutcome(Verdict.CALL_FAILED, evidence, outcome.status)

    def _senseless(self, arguments: JsonObject) -> JsonObject:
        """Every value that can be is replaced, within the schema."""
        for name, given in arguments.items():
            variants = (arguments | {name: value} for value in _SENSELESS.get(type(given), ()))
            arguments = next((one for one in variants if not fault_in(self._tool, one)), arguments)
        return arguments
