"""One pass over an import's files, in which drafts become rows."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from toolglot.arguments import fault_in, without_unset
from toolglot.canonical import Json, digest, well_formed
from toolglot.conversation import Call, Dependency, Message, call_id, call_message, result_message, user_texts
from toolglot.errors import join_names
from toolglot.importers.catalogue import Catalogue
from toolglot.importers.definitions import function_tools
from toolglot.importers.drafts import Draft, DraftCall
from toolglot.importers.files import attempt, definitions_in, language_of, unreadable
from toolglot.languages.detection import is_language
from toolglot.languages.tags import language_name
from toolglot.records import Reason, Reject, Rejected
from toolglot.rows import Row
from toolglot.shapes.assembly import assemble_row
from toolglot.sources.labels import category_named
from toolglot.tools import GLOBAL, OTHER, SEARCH_TOOL, Tool, search_result

_QUERIES_CHECKED = 20

Outcomes = Iterator[Row | Reject]


@dataclass
class Reading:
    format: str
    files: list[Path]
    tool_files: list[Path]
    language: str | None
    splits: dict[Path, str | None]  # by file; None where nothing names one
    # These fill as rows are made.
    tools: dict[str, Tool] = field(default_factory=dict)
    mended: set[str] = field(default_factory=set)
    _ids: dict[str, Path] = field(default_factory=dict)
    # By file and language, some queries whose language only a file's name, or the default, gave.
    _assumed: dict[tuple[Path, str], list[str]] = field(default_factory=dict)

    def given_functions(self) -> Catalogue:
        return Catalogue(tool for file in self.tool_files for tool in definitions_in(file, function_tools))

    def defined_tools(self, name: str, read: Callable[[Json], Iterable[Tool]]) -> list[Tool]:
        """From the files that the user gave, or else from those of this name beside the data."""
        beside = dict.fromkeys(file.with_name(name) for file in self.files)
        files = self.tool_files or [file for file in beside if file.is_file()]
        return [tool for file in files for tool in definitions_in(file, read)]

    def rows(self, drafts: Callable[[], Iterable[Draft | Reject]], catalogue: Catalogue) -> Outcomes:
        """The drafts are read twice, since a tool is known only once all its calls have been seen."""
        for draft in drafts():
            if isinstance(draft, Draft):
                catalogue.learn(draft)
        self.mended |= catalogue.mended
        for draft in drafts():
            yield draft if isinstance(draft, Reject) else attempt(draft.place, self.row, draft, catalogue)

    def row(self, draft: Draft, catalogue: Catalogue) -> Row:
        spoken = user_texts([turn for turn in draft.turns if isinstance(turn, dict)])
        if not any(map(str.strip, spoken)):
            raise unreadable("the user says nothing")
        row, file = self._free_id(draft), draft.place.file
        offered = catalogue.offered(draft)
        calls = [_call(row, number, step, catalogue) for number, step in enumerate(draft.steps)]
        found = [catalogue[key] for step in draft.steps for key in step.found or ()]
        self._ids[row] = file
        for tool in (*offered, *found):
            if tool.name not in catalogue.listed:
                catalogue.listed.add(tool.name)
                self.tools.setdefault(digest(tool.app, tool.definition), tool)
        if any(call.is_search for call in calls):
            offered = [SEARCH_TOOL, *offered]
        lead = next((catalogue[step.key] for step in draft.steps if step.found is None), None)
        return assemble_row(
            id=row,
            language=self.language or draft.language or self._assumed_language(file, spoken[0]),
            country=(lead and lead.country) or GLOBAL,
            category=(lead and (lead.category or category_named(f"{draft.domain} {lead.app}"))) or OTHER,
            shape=draft.shape or _shape(calls),
            query="\n".join(spoken),
            thought=draft.thought,
            tools=[tool.definition for tool in offered],
            messages=_messages(draft, calls, catalogue),
            calls=calls,
            verification="imported",
            split=self._split(file),
            language_checked=False,
            scores=[],
            source=self.format,
        )

    def _split(self, file: Path) -> str:
        return self.splits[file] or "test"

    def _free_id(self, draft: Draft) -> str:
        """Datasets number each split, or each language's folder, from the start."""
        row, file = draft.id or draft.place.id, draft.place.file
        if first := self._ids.get(row):
            if self._split(first) != self._split(file) and f"{self._split(file)}:{row}" not in self._ids:
                row = f"{self._split(file)}:{row}"
            elif first.parent != file.parent:
                row = well_formed(f"{file.parent.name}:{row}")
        while row in self._ids:
            row = f"{row}-{draft.place.number}"
        return row

    def _assumed_language(self, file: Path, query: str) -> str:
        language = language_of(file) or "en"
        if len(queries := self._assumed.setdefault((file, language), [])) < _QUERIES_CHECKED:
            queries.append(query)
        return language

    def warnings(self) -> Iterator[str]:
        """Where a file's name may have been misread."""
        foreign = [
            f"{file.name} as {language_name(language)}"
            for (file, language), queries in self._assumed.items()
            if 2 * sum(is_language(query, language) is False for query in queries) > max(len(queries), 4)
        ]
        if foreign:
            yield f"These files do not read as their rows' language: {join_names(foreign)}. Give --language."
        unnamed = [file.name for file in dict.fromkeys(self._ids.values()) if not self.splits[file]]
        if unnamed and any(self.splits.values()):
            yield f"These files name no split, so their rows are test rows: {join_names(unnamed)}. Give --split."


@dataclass(frozen=True)
class ImportFormat:
    read: Callable[[Reading], Outcomes]
    credit: str
    endings: tuple[str, ...] = (".json", ".jsonl")
    takes_tools: bool = True
    has_values_as_text: bool = False  # such as '3' for 3
    may_be_worded: bool = False  # by a writer, each dialogue as one request
    needs_gold_history: bool = False  # whether its benchmark asks for each call after the gold turns


def _call(row: str, number: int, step: DraftCall, catalogue: Catalogue) -> Call:
    tool = catalogue[step.key] if step.found is None else SEARCH_TOOL
    arguments = without_unset(tool, step.arguments)
    if fault := fault_in(tool, arguments):
        raise Rejected(Reason.INVALID_CALL, f"the call of {tool.name} does not fit its definition: {fault}")
    return Call(
        id=call_id(row, number),
        app=tool.app,
        name=tool.name,
        arguments=arguments,
        depends_on=[
            Dependency(argument=argument, call=call_id(row, earlier), pointer=pointer)
            for argument, (earlier, pointer) in step.taken.items()
            if argument in arguments
        ],
        accepted=step.accepted,
        after=call_id(row, number - 1) if step.is_next and number else None,
    )


def _messages(draft: Draft, calls: list[Call], catalogue: Catalogue) -> list[Message]:
    messages: list[Message] = []
    waiting = iter(calls)
    for turn in draft.turns:
        if isinstance(turn, dict):
            messages.append(turn)
        elif made := [(step, next(waiting)) for step in turn]:
            # Chat templates refuse two turns of the assistant in a row, so its words go with its calls.
            spoke = messages and messages[-1]["role"] == "assistant" and "tool_calls" not in messages[-1]
            words = messages.pop()["content"] if spoke else ""
            messages.append(call_message([call for _, call in made], words))
            for step, call in made if draft.has_results else ():
                found = search_result([catalogue[key] for key in step.found or ()])
                messages.append(result_message(call, step.result if step.found is None else found))
    return messages


def _shape(calls: list[Call]) -> str:
    if len(calls) < 2:
        return "single" if calls else "no_tool"
    if any(call.needs for call in calls):
        return "nested"
    return "repeated" if len({call.name for call in calls}) == 1 else "parallel"
