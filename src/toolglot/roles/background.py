"""The look-ups around a record, such as an order's customer. A policy or a write makes the assistant need them."""

from contextlib import suppress

from toolglot.canonical import JsonObject
from toolglot.field_names import naming_arguments, record_ids
from toolglot.records import CallFailed, NotCached
from toolglot.roles.results import Results
from toolglot.shapes.shape import Pool, Step
from toolglot.tools import Tool

_MOST_LOOKUPS, _MOST_HOPS, _NEIGHBOURS = 5, 3, 20


async def background_of(step: Step, known: list[Step], pool: Pool, results: Results) -> list[Step]:
    """Goes from the record to those that it refers to, and not on to the items of lists."""
    toolbox, found = pool.toolbox, list[Step]()
    among = toolbox.same_app(step.tool.name) & toolbox.callable_with(step.tool.name) & ~pool.writes
    tools = toolbox.nearest(step.tool.name, among, _NEIGHBOURS, "")
    tools = [tool for tool in tools if all(tool.name != one.tool.name for one in known)]
    named = {str(step.arguments[name]) for name in naming_arguments(step.tool) if name in step.arguments}
    ids, unexplained = named | _own_ids(step.result), record_ids(step.arguments) - named
    for _ in range(_MOST_HOPS):
        reached = frozenset(ids)
        for tool in tools:
            arguments = _about(tool, reached, unexplained, pool)
            # A write that names no record may be about any, so the closest overview is shown.
            arguments = {} if not (ids or found or tool.parameters.get("required")) else arguments
            is_new = all(tool.name != one.tool.name for one in found) and (tool, arguments) != (
                step.tool,
                step.arguments,
            )
            if arguments is not None and is_new and len(known) + len(found) < _MOST_LOOKUPS:
                with suppress(CallFailed, NotCached):
                    found.append(
                        Step(tool, arguments, result=await results.of(tool, arguments), is_exact=True)
                    )
                    ids |= _own_ids(found[-1].result)
    return found


def _about(tool: Tool, ids: frozenset[str], unexplained: set[str], pool: Pool) -> JsonObject | None:
    """Arguments with which the tool tells of these records. One that needs none may list what the write refers to."""
    probe, required = pool.toolbox.probe(tool.name), tool.parameters.get("required", ())
    if not required:
        return {} if probe.samples and unexplained & record_ids(probe.samples[0].result) else None
    sets = [*probe.pool, *(sample.arguments for sample in probe.samples)]
    bare = ({name: arguments.get(name) for name in required} for arguments in sets)
    return next((arguments for arguments in bare if ids.issuperset(map(str, arguments.values()))), None)


def _own_ids(result: object) -> set[str]:
    fields = result if isinstance(result, dict) else {}
    return record_ids({name: value for name, value in fields.items() if not isinstance(value, list)})
