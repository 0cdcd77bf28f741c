"""Giving a brief its records and their real results, so that the writer asks about what is there."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from toolglot.apis.http.verdicts import is_empty
from toolglot.arguments import fault_in
from toolglot.canonical import Json, JsonObject, at_pointer, pick, stable_number
from toolglot.field_names import naming_arguments, record_ids
from toolglot.lenient_json import with_types
from toolglot.paging import WRAPPED, is_paging
from toolglot.planning.draws import Draw
from toolglot.records import CallFailed, NotCached, Reason, Rejected
from toolglot.roles.background import background_of
from toolglot.roles.results import Results
from toolglot.shapes.shape import Brief, Pool, Step
from toolglot.thinning import excerpt
from toolglot.tools import Link, Tool

# How much of a result the writer sees: of one that only shows what works, of a real one, and of a long list.
# They are no settings, so that editing `[answer]` costs no new queries.
_HINT_CHARS, _USUAL_CHARS, _MOST_CHARS = 500, 1000, 1600
_MOST_ITEMS = 25  # of more, nothing but their ids would fit
MOST_TRIES = 5
# What a request has besides its plain form. Code picks a "choice" among an option's values; the rest is the writer's.
_ANGLES = ["choice"] * 3 + ["option"] * 3 + ["negative"] * 2 + ["empty"] + [""] * 11


def angle_of(draw: Draw, brief: Brief) -> str:
    """It concerns the last step."""
    angle = pick(_ANGLES, draw.id, "angle") if brief.goals[0].expects == "call" else ""
    if brief.goals[0].move or brief.steps[-1].tool.effect == "write":
        return ""
    return "" if angle in ("choice", "option") and not _options(brief.steps[-1].tool) else angle


def shown_result(step: Step, needed: list[str]) -> tuple[Json, bool]:
    """What the writer sees of a step's result, and whether that lacks items."""
    for most in (_USUAL_CHARS, _MOST_CHARS) if step.is_exact else (_HINT_CHARS,):
        shown, is_cut = excerpt(step.result, most, needed, most_items=_MOST_ITEMS)
        if not is_cut:
            break
    return shown, is_cut


async def with_results(brief: Brief, pool: Pool, draw: Draw, results: Results) -> Brief:
    """Raises Rejected where no record leads through all the steps. A write is tried, but leaves no trace."""
    angle, planned = angle_of(draw, brief), brief.steps
    # The step that fewest records suit chooses first, and the others gather around its record.
    is_choosy = [step.tool.effect == "write" and not step.takes for step in planned]
    steps, background = dict[int, Step](), list[Step]()
    for at in sorted(range(len(planned)), key=lambda at: (not is_choosy[at], planned[at].wants == "error")):
        step, is_last = planned[at], at == len(planned) - 1
        step = replace(step, wants="nothing") if is_last and angle == "empty" else step
        if step.takes:
            variants = _fed(step, steps, draw)
        elif step.wants == "error" and step.tool.effect == "read":
            variants = _mistyped(replace(step, arguments=steps[at + 1].arguments))
        else:
            variants = _on_records(
                step, _rivals(at, steps, planned), [*steps.values(), *background], pool, draw
            )
        if is_last and angle == "choice":
            variants = _with_choice(variants, draw)
        if not (good := await _first_good(variants, pool, results)):
            raise Rejected(Reason.DECLINED, f"no record was found that {step.tool.name} could be asked about")
        steps[at] = good
        is_real = pool.toolbox.verification(good.tool.name) == "executed"
        if is_real and (good.tool.effect == "write" or (good.is_exact and pool.policy and len(steps) == 1)):
            background += await background_of(good, background, pool, results)
    settled = (steps[at] for at in sorted(steps))
    goals = [replace(goal, steps=list(islice(settled, len(goal.steps)))) for goal in brief.goals]
    return replace(brief, goals=goals, background=background)


def _rivals(at: int, settled: dict[int, Step], planned: list[Step]) -> list[Step]:
    """The steps whose record this one must not have too: other writes, or the same read with no write between."""
    if planned[at].tool.effect == "write":
        return [step for step in settled.values() if step.tool.effect == "write"]
    return [
        step
        for other, step in settled.items()
        if step.tool.name == planned[at].tool.name
        and all(between.tool.effect == "read" for between in planned[min(at, other) : max(at, other)])
    ]


def _on_records(step: Step, rivals: list[Step], known: list[Step], pool: Pool, draw: Draw) -> Iterator[Step]:
    """First the records that share most with what is known, so that the row is one situation."""
    if not (records := pool.records(step.tool.name, draw.id)):
        yield step
        return
    naming = naming_arguments(step.tool) or step.arguments

    def named(arguments: JsonObject) -> set[object]:
        return _parts({name: value for name, value in arguments.items() if name in naming})

    free = [one for one in records if not any(named(one) <= _parts(rival.arguments) for rival in rivals)]
    asked = {part for one in known for part in _parts(one.arguments)}
    seen = record_ids([one.result for one in known])
    free.sort(key=lambda one: (-len(asked & named(one)), -len(seen & named(one))))
    # Where most records have nothing to show, a sample is known to.
    samples = [sample.arguments for sample in pool.toolbox.probe(step.tool.name).samples]
    rich = [arguments for arguments in free[MOST_TRIES - 1 :] if arguments in samples]
    for arguments in free[: MOST_TRIES - 1] + rich[:1]:
        yield replace(step, arguments=arguments, is_exact=True)


def _mistyped(step: Step) -> Iterator[Step]:
    """Slips of the finger in the value that names the record."""
    name = naming_arguments(step.tool)[-1]
    text = str(step.arguments.get(name, ""))
    slips = [
        text[:at] + text[at + 1] + text[at] + text[at + 2 :]
        for at in range(len(text) - 1)[::-1]
        if text[at : at + 2].isalnum()
    ]
    for slip in dict.fromkeys([*slips[:3], text + text[-1:], text + text[-1:] * 2]):
        if slip != text:
            yield replace(
                step, arguments=with_types(step.tool.parameters, step.arguments | {name: slip}), is_exact=True
            )


def _parts(arguments: JsonObject) -> set[object]:
    """A name is the same under any argument, while a number is so only under the same one."""
    return {value if isinstance(value, str) else (name, str(value)) for name, value in arguments.items()}


def _fed(step: Step, earlier: dict[int, Step], draw: Draw) -> Iterator[Step]:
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


async def _first_good(variants: Iterable[Step], pool: Pool, results: Results) -> Step | None:
    fallback = None
    for step in islice(variants, MOST_TRIES):
        try:
            step = await _with_result(step, pool, results)
        except NotCached:
            return step
        except CallFailed as failure:
            if step.wants == "error" and failure.error:
                return replace(step, result=failure.error)
            if not step.is_exact and step.wants != "error":
                return step  # the writer has values of its own to try
            continue
        except Rejected:
            if step.is_exact:
                raise
            return step
        if step.wants == "error":
            continue
        if (
            not step.is_exact
            or step.tool.effect == "write"
            or is_empty(step.result) == (step.wants == "nothing")
        ):
            return step
        fallback = fallback or step
    return fallback


async def _with_result(step: Step, pool: Pool, results: Results) -> Step:
    tool, usable = step.tool, pool.toolbox.usable(step.tool.name)
    sample = next((sample for sample in usable.probe.samples if sample.arguments == step.arguments), None)
    if step.wants == "any":
        return step
    if tool.effect == "write":
        # Without a reset, its records are those of its examples, and nothing is tried.
        is_exact = usable.verification == "executed" and bool(naming_arguments(tool))
        if usable.is_resettable and step.is_exact:
            await results.of(tool, step.arguments)
        return replace(step, is_exact=step.is_exact or (is_exact and not step.takes))
    # Without arguments there is nothing for the writer to choose, so this is the row's own result.
    step = replace(
        step, is_exact=step.is_exact or not (step.takes or step.arguments or tool.parameters.get("required"))
    )
    if (
        usable.verification == "executed"
        and (step.is_exact or not sample)
        and not fault_in(tool, step.arguments)
    ):
        return replace(step, result=await results.of(tool, step.arguments))
    return replace(step, result=sample and sample.result, is_exact=False)
