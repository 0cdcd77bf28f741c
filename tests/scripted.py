"""An API and a model server that play conversations from a script. Each case has a tool of its own."""

import json
from dataclasses import dataclass, field

from harness import Loopback, ModelServer

from toolglot import load_snapshot
from toolglot.storage.parquet import read_dicts

MARKS = ["relevance", "practicality", "fluency", "clarity", "specificity"]
PARAMETERS = {
    "town": ({"type": "string"}, "Kiel"),
    "day": ({"type": "string", "format": "date"}, "2020-02-03"),
    "yuan": ({"type": "integer"}, 80),
    "max_age": ({"type": "integer"}, 60),
}


@dataclass
class Case:
    """What each role says. Text stands for a whole message, which a dict gives field by field."""

    fate: str  # "kept", or "STAGE: REASON"
    query: str
    arguments: dict = field(default_factory=lambda: {"town": "Bergen"})
    result: object = field(default_factory=lambda: {"celsius": 14, "sky": "cloudy"})
    reply: str | dict = "It is 14 degrees and cloudy there at the moment."
    language: str = "en"
    thought: str = "I should look this up with the tool that was given for it."
    follow_up: str | None = None
    description: str = "The weather in a town now."
    method: str = "get"
    response_schema: dict | None = None
    api: object = None  # a request's query -> a status and a body, or None for `result`
    written: str | dict | None = None  # in place of the writer's JSON
    solver: list | None = None  # its turns before the reply, in place of the writer's call
    marks: int = 5
    fault: str | None = None  # what the judge finds in the finished conversation


def calling(name, arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"content": None, "tool_calls": [{"id": "call_0", "type": "function", "function": function}]}


class ScriptedApi(Loopback):
    def __init__(self):
        super().__init__()
        self.cases, self.fault = {}, self._own_answer

    def _own_answer(self, request):
        case = self.cases[request["path"][1:]]
        own = case.api and case.api(request["query"])
        return (*own, {}) if own else None

    def answer(self, request):
        return self.cases[request["path"][1:]].result

    def write_spec(self, path):
        def operation(name, case):
            required = next(iter(case.arguments))
            parameters = [
                {
                    "name": key,
                    "in": "query",
                    "required": key == required,
                    "schema": schema,
                    "example": example,
                }
                for key, (schema, example) in PARAMETERS.items()
                if key in (required, "max_age")
            ]
            content = {"content": {"application/json": {"schema": case.response_schema}}}
            return {
                "operationId": name,
                "description": case.description,
                "parameters": parameters,
                "responses": {"200": {"description": "ok", **(content if case.response_schema else {})}},
            }

        info = {"title": "script", "version": "1", "x-country": "global", "x-category": "weather"}
        paths = {f"/{name}": {case.method: operation(name, case)} for name, case in self.cases.items()}
        path.write_text(json.dumps({"openapi": "3.0.3", "info": info, "paths": paths}))
        return {"location": str(path), "name": "script", "base_url": self.url, "uncallable": "simulated"}


class ScriptedModels(ModelServer):
    """Whatever belongs to no case, such as the proof of a role's settings, is left to the stand-in."""

    def __init__(self):
        super().__init__()
        self.cases, self.log = {}, []

    def shown(self, name, job):
        """The facts of each request for this case and job."""
        return [facts for *about, facts in self.log if about == [name, job]]

    def jobs(self, name):
        return [job for case, job, _ in self.log if case == name]

    def answer(self, request):
        body = request["body"]
        job, facts = _job_of(body)
        if not (name := job and self._case_of(job, facts)):
            return super().answer(request)
        self.log.append((name, job, facts))
        said = getattr(self, f"_{job}")(name, self.cases[name], facts)
        message = {"role": "assistant", **({"content": said} if isinstance(said, str) else said)}
        finish_reason = message.pop("finish_reason", "stop")
        choice = {"index": 0, "message": message, "finish_reason": finish_reason}
        return {"id": "script", "object": "chat.completion", "model": body["model"], "choices": [choice]}

    def _case_of(self, job, facts):
        if job in ("write", "simulate"):
            return (facts["steps"][0] if job == "write" else facts)["tool"]["name"]
        # By its query, and by its tool where several cases have that query.
        text = json.dumps(facts)
        names = [name for name, case in self.cases.items() if json.dumps(case.query) in text]
        return max(names, key=lambda name: json.dumps(name) in text, default=None)

    def _write(self, name, case, facts):
        if f"[{case.language}]" not in facts["language"]:
            return {"refusal": "the script has this case in another language"}
        calls = [{"name": name, "arguments": case.arguments}]
        return case.written or json.dumps(
            {"query": case.query, "thought": case.thought, "calls": calls, "follow_up": case.follow_up}
        )

    def _simulate(self, name, case, facts):
        return json.dumps({"response": case.result})

    def _score(self, name, case, facts):
        return json.dumps({"reason": "as scripted", **dict.fromkeys(MARKS, case.marks)})

    def _solve(self, name, case, facts):
        turns = [*(case.solver or [calling(name, case.arguments)]), case.reply]
        return turns[sum(message["role"] == "assistant" for message in facts["messages"])]

    def _verdict(self, name, case, facts):
        return json.dumps({"reason": "as scripted", "fault": case.fault, "passes": not case.fault})

    def _own_test(self, name, case, facts):
        return json.dumps({"reason": "by the recipe's own test", "passes": case.fault != facts["claim"]})


def _job_of(body):
    if body.get("tools"):
        return "solve", body
    try:
        facts = json.loads(body["messages"][-1]["content"])
    except ValueError:
        return None, None
    jobs = {
        "writer": {"steps": "write", "response_schema": "simulate"},
        "judge": {"claim": "own_test", "dialogue": "verdict", "query": "score"},
    }
    return next((job for key, job in jobs[body["model"]].items() if key in facts), None), facts


def outcomes_of(run, cases):
    """Each case's one row or reject, with its `fate`."""
    assert run.status == "completed", run.error
    rows = [row | {"fate": "kept"} for row in load_snapshot(run.snapshot).rows()]
    rejects = [
        reject | {"fate": f"{reject['stage']}: {reject['reason']}"}
        for reject in read_dicts(run.snapshot / "rejects.parquet")
    ]
    outcomes = {}
    for outcome in rows + rejects:
        name = outcome.get("tool") or outcome["calls"][-1]["name"]
        if outcome["language"] in (None, cases[name].language):
            assert name not in outcomes, f"{name} was drawn twice"
            outcomes[name] = outcome
    return outcomes
