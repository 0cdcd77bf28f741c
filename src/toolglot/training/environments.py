"""Episodes in the form that TRL's `environment_factory` takes."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from toolglot.canonical import Json, JsonObject, to_json
from toolglot.errors import UsageError
from toolglot.metrics.gold import Predicted
from toolglot.metrics.steps import environment_name
from toolglot.snapshots.snapshot import Snapshot, load_snapshot
from toolglot.training.episodes import Episode
from toolglot.training.grading import Grader

# TRL ends an episode at the first message without a call, so the user is reached by one.
_MESSAGE_USER = {
    "name": "message_user",
    "description": "Say something to the user, and get their next message. Say everything through this.",
    "parameters": {"type": "object", "properties": {"message": {"type": "string"}}, "required": ["message"]},
}


class _Tool(dict[str, Json]):
    """TRL calls it, and a chat template reads it as the definition. A Python signature would lose most of a schema."""

    def __init__(self, function: JsonObject, run: Callable[[JsonObject], str]) -> None:
        super().__init__(type="function", function=function)
        self.__name__, self._run = function["name"], run

    def __call__(self, /, **arguments: Json) -> str:
        return self._run(arguments)


class Environment:
    """Each tool is an attribute, and gives its result as JSON text."""

    def __init__(self, grader: Grader, functions: dict[str, JsonObject]) -> None:
        self._grader = grader
        self._started: Episode | None = None
        for member, function in functions.items():
            run = self._say if function is _MESSAGE_USER else partial(self._call, function["name"])
            setattr(self, member, _Tool(function, run))

    def reset(self, id: str, **_: object) -> None:
        self._started = Episode(self._grader, self._grader.step(id))

    def get_reward(self) -> float:
        return self._episode.reward()

    @property
    def _episode(self) -> Episode:
        if self._started is None:
            raise UsageError("call reset(id=...) first")
        return self._started

    def _say(self, arguments: JsonObject) -> str:
        return self._episode.say(str(arguments.get("message") or ""))

    def _call(self, name: str, arguments: JsonObject) -> str:
        return to_json(self._episode.call(Predicted(name, arguments)))


def _new(grader: Grader, functions: Iterable[JsonObject]) -> Environment:
    members = {
        f"tool_{name}"
        if (name := function["name"]).startswith("_") or hasattr(Environment, name)
        else name: function
        for function in [*functions, _MESSAGE_USER]
    }
    # TRL finds the tools among the functions of the class, and then takes them from the instance.
    own = type(Environment.__name__, (Environment,), dict.fromkeys(members, lambda self: None))
    made: Environment = own(grader, members)
    return made


class Factories(dict[str, Callable[[], Environment]]):
    """By the `environment` column of a `grpo` export. Called itself, it gives one environment for any row."""

    def __init__(self, grader: Grader) -> None:
        self._grader = grader
        offers = {environment_name(gold): list(gold.functions.values()) for gold in grader.golds.values()}
        self._every = {function["name"]: function for offer in offers.values() for function in offer}
        super().__init__({name: partial(_new, grader, offer) for name, offer in offers.items()})

    def __call__(self) -> Environment:
        return _new(self._grader, self._every.values())


def environment(snapshot: Snapshot | str | Path, workspace: str | Path | None = None) -> Factories:
    """The `environment_factory` for TRL's GRPOTrainer, which plays the prompts of a `grpo` export to their end."""
    return Factories(Grader(load_snapshot(snapshot, workspace)))
