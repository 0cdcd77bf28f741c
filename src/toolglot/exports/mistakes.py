"""Planted mistakes: for a decision of the assistant, another message that is certainly wrong."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from rapidfuzz.fuzz import partial_ratio

from toolglot.arguments import arguments_fault
from toolglot.canonical import Json, JsonObject, stable_number, to_json
from toolglot.checks.grounding import mentions
from toolglot.conversation import Call, Message, call_id, call_message
from toolglot.field_names import record_ids
from toolglot.metrics.comparison import possible_pairs
from toolglot.metrics.gold import Predicted, ToolIndex
from toolglot.metrics.steps import Step, steps_of
from toolglot.planning.closeness import Closeness
from toolglot.snapshots.recorded import Recorded
from toolglot.snapshots.snapshot import Snapshot

_EXAMPLES = 20  # kept of each tool's calls
_REPLIES_PER_PAIR = 4  # or most pairs would be of a repeated call
_LONG_FIGURE = re.compile(r"(?:\d[.,]?){4,}\d")


@dataclass(frozen=True)
class Mistake:
    kind: str
    message: Message


class Planter:
    def __init__(self, snapshot: Snapshot) -> None:
        self.index, self._recorded = ToolIndex(snapshot.tools()), Recorded(snapshot)
        self._closeness = Closeness(self.index.tools)
        self._positions = {tool.name: position for position, tool in enumerate(self.index.tools)}
        self._confirms = (snapshot.manifest.recipe or {}).get("agent", {}).get("confirm_writes", False)
        # By split too, so that no held-out value enters a train pair.
        self._examples: defaultdict[tuple[str, str], list[JsonObject]] = defaultdict(list)
        for row in snapshot.rows(columns=["split", "calls"]):
            for call in row["calls"]:
                if len(known := self._examples[row["split"], call["name"]]) < _EXAMPLES:
                    known.append(call["arguments"])

    def mistake_at(self, step: Step, split: str) -> Mistake | None:
        """One of the kinds that the step allows, and always the same."""
        if step.calls:
            kinds = {
                "wrong_tool": self._wrong_tools(step, split),
                "wrong_value": self._wrong_values(step, split),
                "needless_call": ([*step.calls, stray] for stray in self._strays(step, split)),
            }
        elif step.follows_results:
            is_drawn = not stable_number(step.id) % _REPLIES_PER_PAIR
            kinds = {"needless_call": iter([step.earlier[-1:]] * is_drawn)}
        elif hasty := self._hasty(step):
            return hasty
        else:
            kinds = {"needless_call": ([stray] for stray in self._strays(step, split))}
        found = [
            Mistake(kind, _message(step, calls)) for kind, one in kinds.items() if (calls := next(one, None))
        ]
        found += filter(None, [_invented_report(step)])
        return min(found, key=lambda mistake: stable_number(step.id, mistake.kind), default=None)

    def _hasty(self, step: Step) -> Mistake | None:
        """The next turn's calls, where the assistant should first ask."""
        gold, steps = step.gold, steps_of(step.gold)
        calls = steps[step.number].calls if step.number < len(steps) else []
        if gold.shape == "clarify" and gold.verification != "imported" and calls:
            return Mistake("guess", _message(step, calls))
        # After a question of the assistant, the user's message may have been a yes already.
        has_asked = step.number > 1 and re.search("[?？؟]", steps[step.number - 2].message["content"])
        if self._confirms and not has_asked and (writes := [call for call in calls if call in gold.writes]):
            return Mistake("unconfirmed_write", _message(step, writes))
        return None

    def _wrong_tools(self, step: Step, split: str) -> Iterator[list[Call]]:
        first, *others = step.calls
        # Where a row looks things up or names a record, another tool may be another way to the same end.
        looks_up = step.gold.is_dialogue or any(call.needs or call.is_search for call in step.gold.calls)
        if not (looks_up or record_ids(first.arguments)):
            for name in self._other_tools(step):
                if first.arguments and not arguments_fault(step.gold.schema(name), first.arguments, name):
                    yield [first.updated(name=name), *others]
        yield from ([stray, *others] for stray in self._strays(step, split))

    def _wrong_values(self, step: Step, split: str) -> Iterator[list[Call]]:
        said = _said(step)
        for call in (call for call in step.calls if not call.is_search):
            schema = step.gold.schema(call.name)
            for example in self._examples_of(step, split, call.name):
                # An option's other value may give as good an answer.
                for name in (
                    name
                    for name in schema.get("required", ())
                    if name in example.keys() & call.arguments.keys()
                ):
                    changed = call.updated(arguments=call.arguments | {name: example[name]})
                    if not mentions(said, example[name]) and self._differs(step, call, changed, name):
                        yield [changed if one is call else one for one in step.calls]

    def _differs(self, step: Step, call: Call, changed: Call, name: str) -> bool:
        """Another text may name the same thing, as Wien does Vienna, so it takes a figure or a result to be sure."""
        gold, made = step.gold, Predicted(changed.name, changed.arguments)
        pairs = possible_pairs(gold, step.due, [made])
        if any(self._recorded.reproduces(gold, pair) for pair in pairs):
            return False
        old, new = (to_json(one.arguments[name]) for one in (call, changed))
        if isinstance(call.arguments[name], bool) or (re.search(r"\d", old) and re.search(r"\d", new)):
            return re.findall(r"[1-9]\d*|true", old) != re.findall(r"[1-9]\d*|true", new)
        result = self._recorded.result(gold, made)
        return result is not None and _are_unlike(result, gold.results.get(call.id))

    def _strays(self, step: Step, split: str) -> Iterator[Call]:
        """Other rows' calls of tools on offer, about things that nobody here has spoken of."""
        said = _said(step)
        for name in self._other_tools(step):
            for arguments in self._examples_of(step, split, name):
                is_foreign = arguments and not any(mentions(said, value) for value in arguments.values())
                if is_foreign and not arguments_fault(step.gold.schema(name), arguments, name):
                    yield Call(id="", app="", name=name, arguments=arguments)

    def _other_tools(self, step: Step) -> list[str]:
        own = [self._positions[call.name] for call in step.gold.calls if call.name in self._positions]
        others = [
            name
            for name in step.functions
            if (at := self._positions.get(name)) is not None
            and not any(at == one or self._closeness.twins(one)[at] for one in own)
        ]
        return sorted(others, key=lambda name: stable_number(step.id, name))

    def _examples_of(self, step: Step, split: str, name: str) -> list[JsonObject]:
        return sorted(self._examples[split, name], key=lambda arguments: stable_number(step.id, arguments))


def _invented_report(step: Step) -> Mistake | None:
    """The row's own report without the call behind it. What a model might know by itself is no mistake."""
    if not step.calls or step.calls != step.due:
        return None
    reply = next(iter(steps_of(step.gold)[step.number :]), None)
    if not (reply and reply.follows_results):
        return None
    figures = set(_LONG_FIGURE.findall(reply.message["content"])) - set(_LONG_FIGURE.findall(_said(step)))
    if figures or any(call in step.gold.writes or record_ids(call.arguments) for call in step.calls):
        return Mistake("missing_call", reply.message)
    return None


def _are_unlike(one: Json, other: Json) -> bool:
    """Neither is the other with an echo of its arguments, nor a part of it."""
    return partial_ratio(to_json(one), to_json(other)) < 85


def _said(step: Step) -> str:
    return "\n".join(message["content"] for message in step.prompt)


def _message(step: Step, calls: list[Call]) -> Message:
    """Its ids and its text are like the right message's, so that only the mistake tells them apart."""
    ids = [call.id for call in step.calls] + [call_id(step.id, number) for number in range(len(calls))]
    numbered = [call.updated(id=id) for call, id in zip(calls, ids, strict=False)]
    return call_message(numbered, step.message["content"] if step.calls else "")
