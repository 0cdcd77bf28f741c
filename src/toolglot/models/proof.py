"""One request, remembered if it passes, which shows that a role's settings work at its server."""

import re

from pydantic import BaseModel

from toolglot.canonical import JsonObject, digest
from toolglot.models.completions import read_completion, text_of
from toolglot.models.requests import ChatRequest, reply_schema, request_body
from toolglot.prompts import Prompts
from toolglot.recipes.roles import Role
from toolglot.rejects import Rejected

# What a server's complaint mentions, and the setting that answers it.
_REMEDIES = {
    r"max_tokens|max_completion_tokens": 'set omit = ["max_tokens"] and the limit in extra_body',
    r"temperature": 'set omit = ["temperature"]',
    r"\bseed\b": 'set omit = ["seed"]',
    r"response_format|json_schema|json_object": 'set response_format = "json_object" or "none"',
    r"tool": "start the server with tool calling and this model's tool parser",
}
_PROOF_TOOL = {
    "type": "function",
    "function": {
        "name": "get_population",
        "description": "Look up how many people live in a city.",
        "parameters": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
    },
}


class _Ready(BaseModel):
    ready: bool


class Proof:
    def __init__(self, name: str, role: Role, prompts: Prompts, *, under_test: bool) -> None:
        """A model under test may be too weak to call. That is a low score, and no fault of its server."""
        self._name, self._under_test, self._must_call = name, under_test, name == "solver"
        if self._must_call:
            request = ChatRequest(prompts.render("prove_calls"), tools=[_PROOF_TOOL])
        else:
            request = ChatRequest(prompts.render("prove_json"), schema=reply_schema(_Ready))
        self.body = request_body(role, request)
        self.key = digest("accepted" if under_test else "proof", self.body)

    def fault_in(self, completion: JsonObject) -> str | None:
        try:
            if self._under_test or read_completion(completion, self._name).calls or not self._must_call:
                return None
        except Rejected as unusable:
            return f"failed a first request: {unusable}"
        text = text_of(completion["message"])
        return f"answered with text where a tool call was due; {_REMEDIES['tool']}: {text[:120]!r}"


def explain_refusal(refusal: str) -> str:
    remedy = next((fix for sign, fix in _REMEDIES.items() if re.search(sign, refusal)), None)
    return f"refuses its settings; {remedy}: {refusal}" if remedy else f"refuses requests: {refusal}"
