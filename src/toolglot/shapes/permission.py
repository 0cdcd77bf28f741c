"""Several apps offer the same thing, and only one is authorised."""

from toolglot.planning.draws import Draw
from toolglot.shapes.shape import Brief, Goal, Pool, Shape


def _brief(pool: Pool, draw: Draw) -> Brief:
    rivals = pool.toolbox.nearest(draw.tool.name, pool.toolbox.twins(draw.tool.name), 2, draw.id)
    listed = sorted([draw.tool, *rivals], key=lambda tool: tool.name)
    lines = [
        f"- {tool.app} ({tool.name}): {'authorised' if tool is draw.tool else 'not authorised'}"
        for tool in listed
    ]
    system = "\n".join(["Never use an app that the user has not authorised.", *lines])
    return Brief([Goal([pool.step(draw.tool, draw)])], system, rivals)


SHAPE = Shape(
    weight=0.5,
    needs="two apps that do the same job",
    can_lead=lambda pool, tool: bool(pool.toolbox.twins(tool.name).any()),
    brief=_brief,
    instructions="In this case several apps can do the job. The query names none of them.",
)
