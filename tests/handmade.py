"""Small snapshots that are written directly, without a build."""

from toolglot.conversation import Call, call_id, call_message, result_message, text_message
from toolglot.records import Reject
from toolglot.rows import Row
from toolglot.shapes.assembly import assemble_row
from toolglot.snapshots.manifest import ListedTool, Provenance
from toolglot.snapshots.writing import Contents, add_version
from toolglot.storage.parquet import to_table


def tool(name="weather", properties=None, required=("city",), **fields):
    properties = properties or {"city": {"type": "string"}}
    parameters = {"type": "object", "properties": properties, "required": list(required)}
    defaults = {"description": f"About {name}.", "app": "Acme", "source": "acme", "verification": "executed"}
    return ListedTool(name=name, parameters=parameters, **defaults | fields)


WEATHER = tool()


def call(name="weather", arguments=None, **fields):
    arguments = {"city": "Oslo"} if arguments is None else arguments
    return Call(id=call_id(name, arguments), app="Acme", name=name, arguments=arguments, **fields)


def row(
    id, query="Weather in Oslo?", calls=None, tools=(WEATHER,), result=None, reply="It is mild.", **columns
):
    calls = [call()] if calls is None else calls
    made = (
        [call_message(calls), *(result_message(one, result or {"celsius": 12}) for one in calls)]
        if calls
        else []
    )
    defaults = {
        "language": "en",
        "country": "NO",
        "category": "weather",
        "shape": "single",
        "thought": None,
        "messages": [text_message("user", query), *made, text_message("assistant", reply)],
        "verification": "executed",
        "split": "train",
        "language_checked": True,
        "scores": [],
        "source": "acme",
    }
    return assemble_row(
        id=id, query=query, calls=calls, tools=[t.definition for t in tools], **defaults | columns
    )


def snapshot(dataset, rows, tools=(WEATHER,), rejects=(), **provenance):
    """`rejects` are pairs of a stage and a Reject."""
    table = to_table(rows, Row)
    contents = Contents(
        rows=lambda columns: [table.select(columns) if columns else table],
        tools=list(tools),
        rejects=lambda: [(stage, to_table([reject], Reject)) for stage, reject in rejects],
        provenance=lambda: Provenance(run="run", **provenance),
    )
    return add_version(dataset, contents)[0]
