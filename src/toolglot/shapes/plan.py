"""Only tool search, and a request that takes several searches and calls."""

from toolglot.canonical import pick
from toolglot.planning.draws import Draw
from toolglot.shapes import parallel, retrieve
from toolglot.shapes.nested import chained, has_link
from toolglot.shapes.parallel import has_partner, with_partners
from toolglot.shapes.shape import Brief, Pool, Shape


def _brief(pool: Pool, draw: Draw) -> Brief:
    if has_link(pool, draw.tool) and pick((True, False), draw.id, "chained"):
        return chained(pool, draw, (0,))
    return with_partners(pool, draw, (False,))


SHAPE = Shape(
    weight=0.5,
    needs="two tools on one side of the split",
    can_lead=has_partner,
    brief=_brief,
    instructions=f"{parallel.SHAPE.instructions}\n{retrieve.SHAPE.instructions}",
    follows_links=True,
    searches=2,
    hides_tools=True,
    otherwise="retrieve",
)
