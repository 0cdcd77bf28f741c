"""Giving a brief its records and their real results, so that the writer asks about what is there."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from toolglot.apis.http.verdicts import is_empty
from toolglot.arguments import fault_in
from toolglot.canonical import Json, JsonObject, at_pointer, pick, stable_number
from toolglot.lenient_json import with_types
from toolglot.paging import WRAPPED, is_paging
from toolglot.planning.draws import Draw
from toolglot.records import NotCached, Reason, Rejected
from toolglot.roles.results import Results
from toolglot.shapes.shape import Brief, Pool, Step
from toolglot.thinning import excerpt
from toolglot.tools import Link, Tool

# How much of a result the writer sees: of one that only shows what works, of a real one, and of a long list.
# They are no settings, so that editing `[answer]` costs no new queries.
_HINT_CHARS, _USUAL_CHARS, _MOST_CHARS = 500, 1000, 1600
_MOST_TRIES = 5
# What a request has besides its plain form. Code picks a "choice" among an option's values; the rest is the writer's.
_ANGLES = ["choice"] * 3 + ["option"] * 3 + ["negative"] * 2 + ["empty"] + [""] * 11


def angle_of(draw: Draw, brief: Brief) -> str:
    """It concerns the last step."""
    angle = pick(_ANGLES, draw.id, "angle") if brief.goals[0].expects == "call" else ""
    return "" if angle in ("choice", "option") and not _options(brief.steps[-1].tool) else angle


def shown_result(step: Step, needed: list[str]) -> tuple[Json, bool]:
    """What the writer sees of a step's result, and whether that lacks items."""
    for most in (_USUAL_CHARS, _MOST_CHARS) if step.is_exact else (_HINT_CHARS,):
        shown, is_cut = excerpt(step.result, most, needed)
        if not is_cut:
            break
    return shown, is_cut


async def with_results(brief: Brief, pool: Pool, draw: Draw, results: Results) -> Brief:
    """Raises Rejected where no record leads through all the steps."""
    angle, steps = angle_of(draw, brief), list[Step]()
    for step in brief.steps:
        is_last = len(steps) == len(brief.steps) - 1
        variants = _fed(step, steps, draw) if step.takes else _on_records(step, steps, pool, draw)
        if is_last and angle == "choice":
            variants = _with_choice(variants, draw)
        if not (good := await _first_good(variants, pool, results, wants_empty=is_last and angle == "empty")):
            raise Rejected(Reason.DECLINED, f"no record was found that {step.tool.name} could be asked about")
        steps.append(good)
    settled = iter(steps)
    return replace(
        brief, goals=[replace(goal, steps=list(islice(settled, len(goal.steps)))) for goal in brief.goals]
    )


def _on_records(step: Step, earlier: list[Step], pool: Pool, draw: Draw) -> Iterator[Step]:
    """First the records that share most with the earlier steps, so that the row is one situation."""
    if not (records := pool.records(step.tool.name, draw.id)):
        yield step
        return
    taken = [one.arguments for one in earlier if one.tool.name == step.tool.name]
    free = [arguments for arguments in records if arguments not in taken]
    known = {part for one in earlier for part in _parts(one.arguments)}
    free.sort(key=lambda arguments: -len(known & _parts(arguments)))
    # Where most records have nothing to show, a sample is known to.
    samples = [sample.arguments for sample in pool.toolbox.probe(step.tool.name).samples]
    rich = [arguments for arguments in free[_MOST_TRIES - 1 :] if arguments in samples]
    for arguments in free[: _MOST_TRIES - 1] + rich[:1]:
        yield replace(step, arguments=arguments, is_exact=True)


def _parts(arguments: JsonObject) -> set[object]:
    """A name is the same under any argument, while a number is so only under the same one."""
    return {value if isinstance(value, str) else (name, str(value)) for name, value in arguments.items()}


def _fed(step: Step, earlier: list[Step], draw: Draw) -> Iterator[Step]:
    """The step on each item that the earlier result shows. Where the writer will choose other values, on the first."""
    [(at, _), *_] = step.takes.values()
    producer, link = earlier[at], step.link or Link(consumer="", pointers={}, arguments={})
    carried = {
        name: producer.arguments[own] for name, own in link.carried.items() if own in producer.arguments
    }
    shown = shown_result(producer, [pointer for _, pointer in step.takes.values()])[0]
    for first, chosen in _items(shown, link, draw, is_free=producer.is_exact):
        takes = {
            name: (at, chosen + pointer.removeprefix(first)) for name, (_, pointer) in step.takes.items()
        }
        with suppress(LookupError):
            taken = {name: at_pointer(shown, pointer) for name, (_, pointer) in takes.items()}
            if None not in taken.values():
                arguments = with_types(step.tool.parameters, step.arguments | carried | taken)
                yield replace(step, arguments=arguments, takes=takes, is_exact=producer.is_exact)
    if not producer.is_exact:
        yield replace(step, arguments=step.arguments | carried)


def _items(result: Json, link: Link, draw: Draw, *, is_free: bool) -> list[tuple[str, str]]:
    """The pointer to the item that the link names, and to each that may take its place."""
    for place in [] if link.items is None else [link.items, WRAPPED + link.items]:
        with suppress(LookupError):
            if isinstance(items := at_pointer(result, place), list):
                order = sorted(range(len(items)), key=lambda at: stable_number(draw.id, items[at]))
                return [(f"{link.items}/0", f"{place}/{at}") for at in (order if is_free else [0])]
    return [("", "")]


def _options(tool: Tool) -> JsonObject:
    properties, required = tool.parameters.get("properties", {}), tool.parameters.get("required", ())
    return {name: part for name, part in properties.items() if name not in required and not is_paging(name)}


def _with_choice(variants: Iterable[Step], draw: Draw) -> Iterator[Step]:
    for step in variants:
        choices = [
            {name: value}
            for name, schema in _options(step.tool).items()
            if isinstance(schema, dict) and name not in step.arguments
            for value in schema.get("enum", ())
            if value not in (None, "", schema.get("default"))
        ]
        yield replace(step, arguments=step.arguments | (pick(choices, draw.id, "choice") if choices else {}))


async def _first_good(
    variants: Iterable[Step], pool: Pool, results: Results, *, wants_empty: bool
) -> Step | None:
    fallback = None
    for step in islice(variants, _MOST_TRIES):
        try:
            step = await _with_result(step, pool, results)
        except NotCached:
            return step
        except Rejected as failure:
            if not step.is_exact:
                return step  # the writer has values of its own to try
            if failure.reason is not Reason.CALL_FAILED:
                raise
            continue
        if not step.is_exact or is_empty(step.result) == wants_empty:
            return step
        fallback = fallback or step
    return fallback


async def _with_result(step: Step, pool: Pool, results: Results) -> Step:
    tool, samples = step.tool, pool.toolbox.probe(step.tool.name).samples
    # Without arguments there is nothing for the writer to choose, so this is the row's own result.
    step = replace(
        step, is_exact=step.is_exact or not (step.takes or step.arguments or tool.parameters.get("required"))
    )
    sample = next((sample for sample in samples if sample.arguments == step.arguments), None)
    may_call = pool.toolbox.verification(tool.name) == "executed" and tool.effect == "read"
    if may_call and (step.is_exact or not sample) and not fault_in(tool, step.arguments):
        return replace(step, result=await results.of(tool, step.arguments))
    return replace(step, result=sample and sample.result, is_exact=False)
