"""Schema-Guided Dialogue and MultiWOZ 2.2: one call for each intent that the user pursues."""

from collections.abc import Iterator
from functools import partial
from typing import Literal

from pydantic import BaseModel, TypeAdapter

from toolglot.canonical import Json, JsonObject
from toolglot.conversation import Message, text_message
from toolglot.importers.catalogue import Catalogue
from toolglot.importers.definitions import object_of
from toolglot.importers.drafts import Draft, DraftCall, DraftTurn, Key
from toolglot.importers.files import Place, each_record
from toolglot.importers.reading import ImportFormat, Outcomes, Reading
from toolglot.prompts import Prompts
from toolglot.records import Reason, Rejected
from toolglot.tools import Tool

_ANY_VALUE = "dontcare"


class _Slot(BaseModel):
    name: str
    description: str = ""
    is_categorical: bool = False
    possible_values: list[str] = []


class _Intent(BaseModel):
    name: str
    description: str = ""
    required_slots: list[str] = []
    optional_slots: dict[str, str] = {}


class _Service(BaseModel):
    service_name: str
    description: str = ""
    slots: list[_Slot]
    intents: list[_Intent]


class _State(BaseModel):
    active_intent: str
    slot_values: dict[str, list[str]]


class _Frame(BaseModel):
    service: str
    state: _State | None = None


class _Turn(BaseModel):
    speaker: Literal["USER", "SYSTEM"]
    utterance: str
    frames: list[_Frame] = []


class _Dialogue(BaseModel):
    dialogue_id: str
    services: list[str] = []
    turns: list[_Turn]


def read(reading: Reading) -> Outcomes:
    defined = {(tool.app, tool.name): tool for tool in reading.defined_tools("schema.json", _tools)}
    # MultiWOZ's dialogues use intents that its schema lacks.
    catalogue = Catalogue(defined.values(), infers=True)
    draft = partial(_draft, defined, Prompts().render("imports/dialogue"))
    return reading.rows(lambda: each_record(reading.files, draft), catalogue)


def _tools(schema: Json) -> Iterator[Tool]:
    for service in TypeAdapter(list[_Service]).validate_python(schema):
        slots = {slot.name: slot for slot in service.slots}
        for intent in service.intents:
            defaults = dict.fromkeys(intent.required_slots, _ANY_VALUE) | intent.optional_slots
            properties = {
                name: _parameter(slots.get(name, _Slot(name=name)), default)
                for name, default in defaults.items()
            }
            yield Tool(
                name=intent.name,
                description=intent.description,
                parameters=object_of(properties, intent.required_slots),
                app=service.service_name,
                app_description=service.description,
            )


def _parameter(slot: _Slot, default: str) -> JsonObject:
    choices = {"enum": slot.possible_values} if slot.is_categorical and slot.possible_values else {}
    usual = {} if default == _ANY_VALUE else {"default": default}
    return {"type": "string", "description": slot.description, **choices, **usual}


def _draft(defined: dict[Key, Tool], opening: list[Message], place: Place, record: JsonObject) -> Draft:
    dialogue = _Dialogue.model_validate(record)
    steps: dict[Key, DraftCall] = {}
    for frame in (frame for turn in dialogue.turns if turn.speaker == "USER" for frame in turn.frames):
        if frame.state and frame.state.active_intent != "NONE":
            step = _step(defined, frame.service, frame.state)
            if len(step.arguments) >= len(steps.get(step.key, step).arguments):
                steps[step.key] = step
    # An intent without slots is seldom a request, unless the dialogue has no other.
    steps = {key: step for key, step in steps.items() if step.arguments} or steps
    if not steps:
        raise Rejected(Reason.FILTERED, "the dialogue has no intent")
    spoken = [
        text_message("user" if turn.speaker == "USER" else "assistant", turn.utterance)
        for turn in dialogue.turns
    ]
    services = {*dialogue.services, *(app for app, _ in steps)}
    offered = sorted({*steps, *(key for key in defined if key[0] in services)})
    turns: list[DraftTurn] = [*opening, *spoken, list(steps.values())]
    return Draft(place, turns, dialogue.dialogue_id, offered=offered)


def _step(defined: dict[Key, Tool], service: str, state: _State) -> DraftCall:
    """A state also holds the slots of the service's other intents, and each spelling of a value."""
    key = service, state.active_intent
    tool = defined.get(key)
    slots = {
        name: values
        for name, values in state.slot_values.items()
        if values and values != [_ANY_VALUE] and (tool is None or name in tool.parameters["properties"])
    }
    accepted = {name: values[1:] for name, values in slots.items() if values[1:]}
    return DraftCall(key, {name: values[0] for name, values in slots.items()}, accepted=accepted)


FORMAT = ImportFormat(read, "the format of Schema-Guided Dialogue and MultiWOZ 2.2", may_be_worded=True)
