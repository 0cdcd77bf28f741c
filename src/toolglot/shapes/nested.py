"""Later arguments come from earlier results, along links that `probe` confirmed."""

from toolglot.canonical import pick, stable_number
from toolglot.planning.draws import Draw
from toolglot.shapes.shape import Brief, Goal, Pool, Shape, Step
from toolglot.tools import Link, Tool


def _links(pool: Pool, producer: Tool, taken: list[Tool]) -> list[Link]:
    """The producer's links to tools that may join the row, and whose job it does not hold yet."""
    toolbox = pool.toolbox
    links = [link for link in toolbox.probe(producer.name).links if link.consumer in toolbox]
    if not links:
        return []
    free = pool.companions(producer) & ~toolbox.same_job(tool.name for tool in taken)
    return [link for link in links if (free & toolbox.tool_set([link.consumer])).any()]


def has_link(pool: Pool, tool: Tool) -> bool:
    return bool(_links(pool, tool, [tool]))


def chained(pool: Pool, draw: Draw, producers: tuple[int, ...]) -> Brief:
    """The leading tool, then one step fed by each of these earlier steps, as far as links allow."""
    steps = [pool.step(draw.tool, draw)]
    for producer in producers:
        if links := _links(pool, steps[producer].tool, [step.tool for step in steps]):
            link = max(links, key=lambda link: stable_number(draw.id, link.consumer, link.pointers))
            takes = {argument: (producer, pointer) for argument, pointer in link.pointers.items()}
            steps.append(Step(pool.toolbox[link.consumer], link.arguments, takes, link))
    return Brief([Goal(steps)])


def _brief(pool: Pool, draw: Draw) -> Brief:
    # A pair, a chain of three, or one result that feeds two calls.
    return chained(pool, draw, pick([(0,), (0,), (0,), (0, 1), (0, 0)], draw.id, "graph"))


SHAPE = Shape(
    weight=1.5,
    needs="a tool whose result feeds another",
    can_lead=has_link,
    brief=_brief,
    follows_links=True,
    is_plain=True,
)
