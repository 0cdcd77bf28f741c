"""The tools that an import's rows share: defined by their source, or inferred from its calls."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from copy import deepcopy
from functools import cached_property

from toolglot.canonical import JsonObject, digest
from toolglot.importers.definitions import object_of, typed
from toolglot.importers.drafts import Draft, DraftCall, Key
from toolglot.lenient_json import type_of
from toolglot.records import Reason, Rejected
from toolglot.sources.names import tool_name
from toolglot.tools import SEARCH, Tool


class Catalogue:
    """First it learns from every draft, and only then it gives out tools."""

    def __init__(self, defined: Iterable[Tool] = (), *, infers: bool | None = None) -> None:
        """By default, tools are inferred only where none is defined."""
        self.written = {(tool.app, tool.name): tool for tool in defined}
        self.mended: set[str] = set()
        self.listed: set[str] = set()  # the names of those that rows have put in `Reading.tools`
        self._infers = not self.written if infers is None else infers
        self._defined = set(self.written)
        self._domains: defaultdict[str, set[Key]] = defaultdict(set)

    def key_of(self, name: str, app: str) -> Key:
        """For sources whose calls name no app: the defined tool of this name, or else one of this app."""
        return self._by_name.get(name) or self._by_name.get(tool_name(name), (app, name))

    def typed(self, key: Key, arguments: JsonObject) -> JsonObject:
        return typed(self.written[key].parameters, arguments) if key in self.written else arguments

    @cached_property
    def _by_name(self) -> dict[str, Key]:
        return {key[1]: key for key in sorted(self._defined)}

    def learn(self, draft: Draft) -> None:
        for step in draft.steps:
            if step.found is not None:
                continue
            if step.key not in self.written and self._infers:
                app, name = step.key
                self.written[step.key] = Tool(
                    name=name, description=_in_words(name), parameters=object_of({}), app=app
                )
            if step.key in self.written:
                self._domains[draft.domain].add(step.key)
                self._fit(step)

    def _fit(self, step: DraftCall) -> None:
        """Published definitions lag behind published calls, and the calls are what people labelled."""
        tool = self.written[step.key]
        known, required = tool.parameters["properties"], tool.parameters["required"]
        strays = {
            name: value
            for name, value in step.arguments.items()
            if value is not None and (name not in known or value not in known[name].get("enum", [value]))
        }
        if not strays and step.arguments.keys() >= set(required):
            return
        properties = deepcopy(known)
        for name, value in strays.items():
            if name in known:
                properties[name]["enum"].append(value)
            else:
                properties[name] = {"type": type_of(value)}
        if step.key in self._defined:
            self.mended.add(tool.name)
        else:
            properties = dict(sorted(properties.items()))
        parameters = object_of(properties, [name for name in required if name in step.arguments])
        self.written[step.key] = tool.updated(parameters=parameters)

    def offered(self, draft: Draft) -> list[Tool]:
        keys = draft.offered
        if keys is None:
            keys = sorted(self._defined | self._domains[draft.domain])
        return [self[key] for key in dict.fromkeys(keys)]

    def __getitem__(self, key: Key) -> Tool:
        if key not in self._named:
            raise Rejected(Reason.INVALID_CALL, f"no tool '{key[1]:.80}' is defined")
        return self._named[key]

    @cached_property
    def _named(self) -> dict[Key, Tool]:
        """Names are made legal. Where two apps share one, each gets its app's name in front."""
        uses = Counter([SEARCH, *(tool_name(name) for _, name in self.written)])
        wishes = {
            (app, name): tool_name(name if uses[tool_name(name)] == 1 else f"{app}_{name}")
            for app, name in self.written
        }
        uses = Counter(wishes.values())
        return {
            key: self.written[key].updated(
                name=wish if uses[wish] == 1 else f"{wish[:55]}_{digest(key)[:8]}", origin=key[1]
            )
            for key, wish in wishes.items()
        }


def _in_words(name: str) -> str:
    return " ".join(re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", name)).strip().capitalize()
