"""Other cuts of a conversation, for formats and chat templates that cannot take it whole."""

from collections.abc import Iterator

from toolglot.conversation import Message, call_text, calls_in, text_message
from toolglot.rows import Row


def one_call_at_a_time(row: Row) -> Row:
    """Parallel calls as successive turns, each with its result. Calls that have no results stay together."""
    results = {m["tool_call_id"]: m for m in row.messages if m["role"] == "tool"}
    messages: list[Message] = []
    for message in row.messages:
        calls = calls_in(message)
        if calls and all(call["id"] in results for call in calls):
            for number, call in enumerate(calls):
                text = "" if number else message["content"]
                messages += [
                    {"role": "assistant", "content": text, "tool_calls": [call]},
                    results[call["id"]],
                ]
        elif message["role"] != "tool" or message not in messages:
            messages.append(message)
    return row.updated(messages=messages)


def up_to_each_turn(row: Row) -> Iterator[Row]:
    """For each of the assistant's messages, the conversation that ends in it."""
    ends = [at + 1 for at, message in enumerate(row.messages) if message["role"] == "assistant"]
    for number, end in enumerate(ends, 1):
        made = {call["id"] for message in row.messages[:end] for call in calls_in(message)}
        calls, thought = [call for call in row.calls if call.id in made], row.thought if number == 1 else None
        yield row.updated(id=f"{row.id}-{number}", messages=row.messages[:end], calls=calls, thought=thought)


def as_one_step(turn: Row) -> Row:
    """For formats that know no results: earlier calls are told as text, and only the last message's are due."""
    *history, last = turn.messages
    made = {call.id: call for call in turn.calls}
    messages: list[Message] = []
    for message in history:
        if message["role"] == "tool":
            call = made[message["tool_call_id"]]
            messages.append(
                text_message("user", f"{call_text(call.name, call.arguments)} returned {message['content']}")
            )
        elif message["content"]:
            messages.append(text_message(message["role"], message["content"]))
    due = [made[call["id"]].updated(depends_on=[], after=None) for call in calls_in(last)]
    return turn.updated(messages=[*messages, last], calls=due)
