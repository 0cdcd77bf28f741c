"""The user of a dialogue, who words each later message from a goal and never sees a tool or a result."""

from dataclasses import dataclass

from pydantic import BaseModel

from toolglot.conversation import Message
from toolglot.languages.tags import language_name
from toolglot.models.completions import lean_schema
from toolglot.models.model import Model
from toolglot.records import Reason, Rejected


class _Said(BaseModel, json_schema_extra=lean_schema):
    is_met: bool
    message: str | None


@dataclass
class User:
    model: Model
    language: str
    persona: str
    goals: list[str]
    source: str | None
    at: int = 0  # the goal that is being pursued

    async def next_message(self, messages: list[Message]) -> str | None:
        """None once the last goal is met."""
        facts = {
            "language": f"{language_name(self.language)} [{self.language}]",
            "persona": self.persona,
            "goal": self.goals[self.at],
            **({"next_goal": self.goals[self.at + 1]} if self.goals[self.at + 1 :] else {}),
            "dialogue": [
                {message["role"]: message["content"]}
                for message in messages
                if message["role"] in ("user", "assistant") and message["content"]
            ],
        }
        said = await self.model.ask_json("answer/user", {"facts": facts}, _Said, source=self.source)
        if said.is_met and self.at == len(self.goals) - 1:
            return None
        self.at += said.is_met
        if not (text := (said.message or "").strip()):
            raise Rejected(Reason.UNREADABLE_REPLY, "the user said nothing, though a goal was open")
        return text
