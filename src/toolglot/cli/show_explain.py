"""The commands that print rows and rejects for people to read."""

import heapq
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from toolglot.canonical import JsonObject, to_json
from toolglot.cli.console import print_json, remark, say
from toolglot.cli.options import DEFAULT_WORKSPACE, AsJson, SnapshotName, WorkspaceFolder

if TYPE_CHECKING:
    from toolglot.runs.explaining import Explanation

_STYLES = {"user": "bold", "call": "cyan", "result": "dim", "system": "dim"}
_LONGEST_RESULT = 600


def show(
    snapshot: SnapshotName,
    language: Annotated[list[str] | None, typer.Option(help="Only this language. May be repeated.")] = None,
    shape: Annotated[list[str] | None, typer.Option(help="Only this shape. May be repeated.")] = None,
    tool: Annotated[
        list[str] | None, typer.Option(help="Only those that call this tool. May be repeated.")
    ] = None,
    rejected: Annotated[bool, typer.Option("--rejected", help="Show the rejects.")] = False,
    reason: Annotated[
        list[str] | None, typer.Option(help="Only the rejects for this reason. May be repeated.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="How many to show.")] = 20,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Print a snapshot's rows or rejects."""
    from toolglot.snapshots.samples import matching
    from toolglot.snapshots.snapshot import load_snapshot

    opened, rejected = load_snapshot(snapshot, workspace), rejected or bool(reason)
    found = matching(
        opened, {"language": language, "shape": shape, "tool": tool, "reason": reason}, rejected=rejected
    )
    if rejected:  # candidates before tools, of which there may be thousands
        found = iter(heapq.nsmallest(limit + 1, found, key=lambda reject: reject["language"] is None))
    shown = list(islice(found, limit))
    for row in shown:
        if as_json:
            print_json(row)
            continue
        say(
            "  ".join(filter(None, (row["id"], row["language"], row["shape"], row.get("split")))),
            "bold underline",
        )
        _print_conversation(row, _LONGEST_RESULT)
        if rejected:
            _print("rejected", f"by {row['stage']} as {row['reason']}: {row['detail']}", "yellow")
        say("")
    if not shown:
        remark(f"{opened} has no such {'reject' if rejected else 'row'}.")
    elif next(found, None):
        remark("There are more; raise --limit. `toolglot explain ID` gives one's whole history.")


def explain(
    row_id: Annotated[str, typer.Argument(help="A row's or a reject's id.")],
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Print a row's or a reject's plan, prompts, replies, calls, scores and verdict. Sends nothing."""
    from toolglot.runs.explaining import explain_row
    from toolglot.storage.workspace import Workspace

    found = explain_row(row_id, Workspace.at(workspace))
    if as_json:
        print_json(found.model_dump())
        return
    say(f"{found.id} of {found.dataset}, run {found.run}", "bold")
    _print_plan(found)
    for stage, exchanges in found.exchanges.items():
        for exchange in exchanges:
            say("")
            say(f"{stage}: the {exchange.role} was sent", "bold underline")
            _print("tools", ", ".join(tool["function"]["name"] for tool in exchange.tools))
            _print_messages(exchange.messages)
            say("and replied", "bold")
            _print_messages([exchange.reply | {"role": "assistant"}])
            _print("refusal", exchange.reply.get("refusal"))
    say("")
    say("The conversation", "bold underline")
    _print_conversation(found.outcome)
    for score in found.outcome.get("scores") or ():
        marks = ", ".join(f"{name} {value}" for name, value in score.items() if isinstance(value, int))
        _print(score["judge"], f"{marks}: {score['reason']}")
    _print("verdict", found.verdict, "bold")
    if not found.exchanges:
        remark("Its prompts are not kept: that takes a row which this release built, and its run's files.")


def _print_plan(found: "Explanation") -> None:
    plan = found.candidate.model_dump() if found.candidate else found.outcome
    for name in ("language", "region", "shape", "tool", "split", "thought"):
        _print(name, plan.get(name))
    for turn in found.candidate.turns if found.candidate else ():
        calls = "; ".join(_call_text(call.model_dump()) for call in turn.calls)
        _print(
            "turn",
            f"{turn.text or turn.goal}\nthe assistant should {turn.expects}: {calls or turn.missing or 'no call'}",
        )


def _print_conversation(row: JsonObject, longest: int | None = None) -> None:
    """A reject of an earlier release has only its query."""
    _print_messages(row.get("messages") or [{"role": "user", "content": row["query"]}], longest)
    if row.get("reason") not in (None, "surplus"):
        _print("intended", "\n".join(map(_call_text, row.get("calls", ()))))
    _print("doubts", "\n".join(row.get("doubts", ())))


def _print_messages(messages: list[JsonObject], longest: int | None = None) -> None:
    for message in messages:
        role, content = message["role"], str(message.get("content") or "")
        if role == "tool":
            role, content = (
                "result",
                content if len(content) <= (longest or len(content)) else f"{content[:longest]}…",
            )
        _print(role, content, _STYLES.get(role))
        for call in message.get("tool_calls") or ():
            _print("call", _call_text(call.get("function", call)), _STYLES["call"])


def _call_text(call: JsonObject) -> str:
    arguments = call.get("arguments")
    takes = "".join(f", with {one['argument']} from {one['pointer']}" for one in call.get("depends_on", ()))
    return f"{call.get('name')}({arguments if isinstance(arguments, str) else to_json(arguments)}){takes}"


def _print(label: str, text: object, style: str | None = None) -> None:
    for number, line in enumerate(str(text or "").splitlines()):
        say(f"{'' if number else label:<10}{line}".rstrip(), style)
