"""Telling a refused credential, which must stop the run, from a route that is merely closed to it."""

import re
from collections import defaultdict
from collections.abc import Awaitable, Callable

from toolglot.apis.outcomes import CallOutcome, refused_credential
from toolglot.canonical import JsonObject
from toolglot.tools import Tool, Verdict

# So many refusals and nothing else leave no doubt, and more could lock the account.
_BEYOND_DOUBT = 20
_MOST_WITNESSES = 8
_BAD_KEY = re.compile(r"(?i)(invalid|expired|wrong|bad|revoked).{0,12}(key|token|credential)")


class Refusals:
    """The responses to calls that carried a credential, by source and tool."""

    def __init__(self) -> None:
        self._admitted: defaultdict[str, dict[str, tuple[Tool, JsonObject]]] = defaultdict(dict)
        self._refused: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._refused_outright: dict[str, str] = {}

    def note(self, tool: Tool, arguments: JsonObject, outcome: CallOutcome) -> None:
        admitted, refused = self._admitted[tool.source], self._refused[tool.source]
        if not _is_refusal(outcome):
            if outcome.is_alive or tool.name not in admitted:
                admitted[tool.name] = (tool, arguments)
            return
        refused[tool.name] = f"{tool.name}: {outcome.evidence}"
        # A 403 mostly means a credential that is known, and lacks one permission.
        if (_is_secured(tool) and outcome.status not in (402, 403)) or _BAD_KEY.search(outcome.evidence):
            self._refused_outright[tool.source] = refused[tool.name]
        if len(refused) >= _BEYOND_DOUBT and not admitted:
            raise refused_credential(tool.source, refused[tool.name])

    async def check(self, call_without_key: Callable[[Tool, JsonObject], Awaitable[CallOutcome]]) -> None:
        """Open routes admit any credential. Proof is a route that admits it and refuses a call without."""
        for source, refused in list(self._refused.items()):  # other calls may add to it meanwhile
            admitted, outright = self._admitted[source], self._refused_outright.get(source)
            if not refused or (not outright and len(refused) < len(admitted)):
                continue
            reads = [call for call in admitted.values() if call[0].effect == "read"]
            reads.sort(key=lambda call: (not _is_secured(call[0]), call[0].name))
            for tool, arguments in reads[:_MOST_WITNESSES]:
                if _is_refusal(await call_without_key(tool, arguments)):
                    break
            else:
                raise refused_credential(source, outright or refused[min(refused)])


def _is_refusal(outcome: CallOutcome) -> bool:
    return outcome.verdict is Verdict.NEEDS_KEY or outcome.status == 403


def _is_secured(tool: Tool) -> bool:
    return bool(tool.operation and tool.operation.secured)
