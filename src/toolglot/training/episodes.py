"""One conversation, played by a model in training: the row's user speaks, and the snapshot answers the calls."""

from toolglot.canonical import Json
from toolglot.metrics.gold import Predicted
from toolglot.metrics.steps import Step, steps_of
from toolglot.tools import SEARCH
from toolglot.training.grading import Grader

_FREE_LOOKS = 2  # in a turn
_UNSEEN_ANSWER = 0.5  # TRL does not show an environment the model's text, which may be empty
_AFTER_RETRY = 0.8  # more than a wrong value earns, so that mending it pays
_NO_RESULT = {"error": "This call has no result."}
_OVER = "The user has left."


class Episode:
    def __init__(self, grader: Grader, first: Step) -> None:
        self._grader, self._gold = grader, first.gold
        later = steps_of(first.gold)[first.number :]
        self._turns = [first, *(step for step in later if step.prompt[-1]["role"] == "user")]
        self._grades: list[float] = []
        self._is_over = False
        # The tools that the row searches for are on offer already.
        self._done = [*first.earlier, *(call for call in first.gold.calls if call.is_search)]
        self._start_turn()

    def _start_turn(self) -> None:
        self._made: list[Predicted] = []
        self._missed: list[Predicted] = []
        self._looks, self._has_retried, self._has_spoken = 0, False, False

    @property
    def _turn(self) -> Step:
        return self._turns[len(self._grades)]

    def call(self, given: Predicted) -> Json:
        if self._is_over:
            return {"error": _OVER}
        gold, call = self._gold, self._gold.index.settled(given, self._gold)
        if call.name not in gold.functions:
            self._made.append(call)
            return {"error": f"There is no tool {call.name}."}
        if call.name == SEARCH:
            return {"tools": self._grader.search(gold, call.arguments)}
        done = {one.id for one in self._done}
        ready = [one for one in self._turn.due if one.id not in done and one.needs <= done]
        right = next((pair.gold for pair in self._grader.pairs(gold, ready, [call]) if not pair.wrong), None)
        if right:
            self._forgive(call.name)
            self._made.append(call)
            self._done.append(right)
            return gold.results.get(right.id)
        if (
            gold.is_free_look(call)
            and self._turn.due
            and self._looks < _FREE_LOOKS
            and call not in self._made
        ):
            self._looks += 1
        else:
            self._made.append(call)
            self._missed.append(call)
        return self._result_of_another(call)

    def _forgive(self, tool: str) -> None:
        """One wrong call in a turn may be mended, unless it would have changed something."""
        missed = [call for call in self._missed if call.name == tool and self._gold.effect(tool) != "write"]
        if missed and not self._has_retried:
            self._made.remove(missed[0])
            self._has_retried = True

    def _result_of_another(self, call: Predicted) -> Json:
        """A recorded read, unless a write has outdated it or it gives away what the model has yet to earn."""
        gold = self._gold
        result = (
            None
            if any(one in gold.writes for one in self._done)
            else self._grader.recorded.result(gold, call)
        )
        unearned = (gold.results.get(one.id) for one in gold.calls if one not in self._done)
        return _NO_RESULT if result is None or result in unearned else result

    def say(self, message: str) -> str:
        """The user's next message answers the row's own turn, so it comes only after a right one."""
        if self._is_over:
            return _OVER
        if self._turn.due and not (self._made or self._has_spoken):  # such as "One moment."
            self._has_spoken = True
            return "The user waits."
        self._grades.append(self._grade(float(any(map(str.isalpha, message)))))
        is_right = self._grades[-1] == (_AFTER_RETRY if self._has_retried else 1)
        self._start_turn()
        self._is_over = not is_right or len(self._grades) == len(self._turns)
        return _OVER if self._is_over else self._turn.prompt[-1]["content"]

    def reward(self) -> float:
        last = 0 if self._is_over else self._grade(_UNSEEN_ANSWER)
        return (sum(self._grades) + last) / len(self._turns)

    def _grade(self, for_words: float) -> float:
        if self._made or self._turn.due:
            grade = self._grader.grade(self._turn, self._made, whole_turn=True, searches=False)
            return grade * (_AFTER_RETRY if self._has_retried else 1)
        return for_words
