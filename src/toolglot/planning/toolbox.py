"""The usable tools of a run: their sides of the split, their values, and who goes with whom."""

from collections.abc import Iterable
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from toolglot.canonical import JsonObject, canonical_json, stable_number
from toolglot.conversation import Call
from toolglot.field_names import naming_arguments, subject_of
from toolglot.languages.tags import base_language
from toolglot.planning.closeness import Closeness, Similarities, ToolSet, best
from toolglot.recipes.recipe import Split
from toolglot.records import Record
from toolglot.rows import SplitName, Verification
from toolglot.tools import Example, Probe, Question, Tool

# How far chance may move a tool in the ranking by closeness, so that rows differ in their company.
_CHANCE = 0.2
_MOST_QUESTIONS = 60


class UsableTool(Record):
    """What `probe` keeps."""

    tool: Tool
    probe: Probe
    verification: Verification
    is_resettable: bool = False
    questions: list[Question] = []  # some of the real users' that it serves
    demand: int = 0  # how many it serves

    def with_questions(self, questions: list[Question]) -> "UsableTool":
        return self.updated(questions=questions[:_MOST_QUESTIONS], demand=len(questions))

    @property
    def content(self) -> JsonObject:
        """All that can enter a row or a key. Tonight's latency cannot."""
        probe = self.probe.model_dump(include={"samples", "links", "pool", "recording"})
        return {
            **self.tool.model_dump(exclude={"checksum", "origin"}),
            **probe,
            **self.model_dump(exclude={"tool", "probe"}),
        }


def fraction(*parts: object) -> float:
    return stable_number(*parts) / 2**64


def _rendezvous(hashes: NDArray[np.uint64], row: str) -> Similarities:
    """A number from 0 to 1 for each thing, which depends on it and the row, and not on the others."""
    mixed = hashes ^ np.uint64(stable_number(row))
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(multiplier)
    return np.asarray(mixed / 2.0**64)


def held_out(names: Iterable[str], split: Split, seed: int) -> set[str]:
    if split.by != "tool" or not split.test_share:
        return set()
    ranked = sorted((fraction(seed, "split", name), name) for name in names)
    count = sum(place < split.test_share for place, _ in ranked)
    if len(ranked) >= 10:
        count = max(count, 2)
    if split.test_share < 1:
        count = min(count, len(ranked) - 1)
    return {name for _, name in ranked[:count]}


class Toolbox:
    def __init__(self, usable: Iterable[UsableTool], split: Split, seed: int) -> None:
        self._usable = {entry.tool.name: entry for entry in sorted(usable, key=lambda entry: entry.tool.name)}
        self.tools = [entry.tool for entry in self._usable.values()]
        self.held_out = held_out(self._usable, split, seed)
        self._split, self.seed = split, seed
        self._positions = {name: position for position, name in enumerate(self._usable)}
        self._hashes = np.array([stable_number(name) for name in self._usable], dtype=np.uint64)
        self._is_held_out = self.tool_set(self.held_out)
        self._verifications = np.array([entry.verification for entry in self._usable.values()])
        self._records = lru_cache(maxsize=1024)(self._hashed_records)
        self._relations = lru_cache(maxsize=256)(self._relate)

    def __getitem__(self, name: str) -> Tool:
        return self._usable[name].tool

    def __contains__(self, name: str) -> bool:
        return name in self._usable

    def usable(self, name: str) -> UsableTool:
        return self._usable[name]

    def probe(self, name: str) -> Probe:
        return self._usable[name].probe

    def verification(self, name: str) -> Verification:
        return self._usable[name].verification

    def side(self, name: str, row: str, calls: Iterable[Call]) -> SplitName:
        """Of a row that this tool leads."""
        if self._split.by == "row":
            is_test = fraction("split", row) < self._split.test_share
        elif self._split.by == "record":
            places = (self._place(call.name, call.arguments) for call in calls if call.name in self)
            is_test = any(place <= self._last_held_out and place not in self._sole for place in places)
        else:
            is_test = name in self.held_out
        return "test" if is_test else "train"

    def _place(self, name: str, arguments: JsonObject) -> float:
        """A hash of the record that a call is about, whichever tool it is given to. A call about none is 1."""
        tool = self[name]
        keys = naming_arguments(tool) or tool.parameters.get("required") or arguments
        values = sorted(str(arguments[key]).casefold() for key in keys if key in arguments)
        return fraction(self.seed, "split", values) if values else 1

    @cached_property
    def _sole(self) -> set[float]:
        """Records that are the only one known to some tool, which could not be trained on without them."""
        known = ({self._place(name, one) for one in self._known(name)} for name in self._usable)
        return {place for places in known if len(places) == 1 for place in places}

    @cached_property
    def _last_held_out(self) -> float:
        """Of several known records, at least one is held out."""
        share = min(self._split.test_share, 1 - 1e-9)
        known = (
            {self._place(name, one) for name in self._usable for one in self._known(name)} - {1} - self._sole
        )
        return max(share, min(known)) if share and len(known) > 1 else share

    def tool_set(self, names: Iterable[str]) -> ToolSet:
        chosen = np.zeros(len(self.tools), dtype=bool)
        chosen[[self._positions[name] for name in names]] = True
        return chosen

    def showable_with(self, name: str) -> ToolSet:
        """The tools that a row led by this one may show: train rows never show a held-out tool."""
        return ~self._is_held_out | (name in self.held_out)

    def callable_with(self, name: str) -> ToolSet:
        """The tools that such a row may also call: those on its side, whose results are as real."""
        alike: ToolSet = self._verifications == self.verification(name)
        return alike & (self._is_held_out if name in self.held_out else ~self._is_held_out)

    def same_app(self, name: str) -> ToolSet:
        return self._closeness.same_app(self._positions[name])

    def same_job(self, names: Iterable[str]) -> ToolSet:
        """These tools and their twins in other apps."""
        same = self.tool_set(names := list(names))
        for name in names:
            same |= self._relations(name)[1]
        return same

    def twins(self, name: str) -> ToolSet:
        return self._relations(name)[1] & self.showable_with(name)

    def distractors(self, names: list[str], count: int, row: str) -> list[Tool]:
        """Tools close to the first of these. A twin is none: it would be a second right answer."""
        return self.nearest(names[0], self.showable_with(names[0]) & ~self.same_job(names), count, row)

    def stand_ins(self, name: str, count: int, row: str) -> list[Tool]:
        """What is offered in this tool's place: close ones, but none that reaches the same records."""
        among = self.showable_with(name) & ~self.same_job([name])
        own = self[name]
        others = among & ~(self.same_app(name) & (self._subjects == subject_of(own)) & bool(subject_of(own)))
        others &= ~self.tool_set(link.consumer for link in self.probe(name).links if link.consumer in self)
        return self.nearest(name, others if others.any() else among, count, row)

    def nearest(self, name: str, among: ToolSet, count: int, row: str) -> list[Tool]:
        """Close tools, with some chance."""
        return best(
            self.tools, self._relations(name)[0] + _CHANCE * _rendezvous(self._hashes, row), among, count
        )

    def records(self, name: str, row: str) -> list[JsonObject]:
        """Arguments that name real records, in this row's own order. Empty for a tool without a pool."""
        known, hashes = self._records(name)
        return [known[at] for at in np.argsort(_rendezvous(hashes, row))]

    def _hashed_records(self, name: str) -> tuple[list[JsonObject], NDArray[np.uint64]]:
        known = {stable_number(one): one for one in self._known(name)} if self.probe(name).pool else {}
        return list(known.values()), np.array(list(known), dtype=np.uint64)

    def _known(self, name: str) -> list[JsonObject]:
        probe = self.probe(name)
        return [*probe.pool, *(sample.arguments for sample in probe.samples)]

    @cached_property
    def _subjects(self) -> NDArray[np.str_]:
        return np.array([subject_of(tool) for tool in self.tools])

    @cached_property
    def _closeness(self) -> Closeness:
        return Closeness(self.tools)

    def _relate(self, name: str) -> tuple[Similarities, ToolSet]:
        return self._closeness.to(self._positions[name]), self._closeness.twins(self._positions[name])

    def examples(self, name: str, language: str) -> list[Example]:
        """The tool's examples in this language, or in another variety of it where it has none."""
        given = [example for example in self[name].examples if example.language]
        exact = [example for example in given if example.language == language]
        return exact or [e for e in given if base_language(e.language or "") == base_language(language)]

    def values(self, name: str, language: str) -> list[JsonObject]:
        """Distinct arguments that are known to work, from the language's own examples where there are any."""
        local = [example.arguments for example in self.examples(name, language)]
        others = [sample.arguments for sample in self.probe(name).samples]
        others += [example.arguments for example in self[name].examples]
        return list({canonical_json(arguments): arguments for arguments in local or others}.values())
