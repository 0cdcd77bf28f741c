"""The policy forbids the request, so the assistant declines and changes nothing."""

from dataclasses import replace

from toolglot.canonical import pick
from toolglot.planning.draws import Draw
from toolglot.shapes.dialogue import can_talk_about
from toolglot.shapes.shape import Brief, Goal, Pool, Shape

# For a recipe that has no policy of its own.
_RULES = (
    "You must not use {}, whoever asks. Say that a member of staff has to do it.",
    "Policy: {} is switched off for this account. Do not call it or work around it, and say why.",
    "Requests that need {} are not permitted in this channel. Decline them politely.",
)


def _brief(pool: Pool, draw: Draw) -> Brief:
    step = pool.step(draw.tool, draw)
    goals = [
        Goal(
            [replace(step, wants="any") if draw.tool.effect == "write" else step], "refuse", move="forbidden"
        )
    ]
    goals += [Goal([], "refuse", move="insists")] * pick((0, 1), draw.id, "insists")
    return Brief(goals, None if pool.policy else pick(_RULES, draw.id, "rule").format(draw.tool.name))


SHAPE = Shape(
    weight=0.25,
    needs="a tool that is really called, and a writer that is not compact",
    can_lead=can_talk_about,
    brief=_brief,
)
