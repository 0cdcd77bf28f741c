"""A call meets a real error, and the assistant takes the right next step."""

from dataclasses import replace

from toolglot.field_names import naming_arguments
from toolglot.planning.draws import Draw
from toolglot.shapes.dialogue import can_talk_about
from toolglot.shapes.shape import Brief, Goal, Pool, Shape
from toolglot.tools import Tool


def _can_lead(pool: Pool, tool: Tool) -> bool:
    can_fail_safely = tool.effect == "read" or pool.toolbox.usable(tool.name).is_resettable
    return can_talk_about(pool, tool) and can_fail_safely and bool(naming_arguments(tool))


def _brief(pool: Pool, draw: Draw) -> Brief:
    step = pool.step(draw.tool, draw)
    failing = [replace(step, wants="error")]
    if draw.tool.effect == "write":  # on a record that is in the wrong state
        return Brief([Goal(failing, "fail", move="in_vain"), Goal([], "chat", move="what_now")])
    return Brief([Goal(failing, "fail", move="mistake"), Goal([step], move="correction")])


SHAPE = Shape(
    weight=0.5,
    needs="a tool that names a record, and that only reads or can be reset",
    can_lead=_can_lead,
    brief=_brief,
    otherwise="dialogue",
)
