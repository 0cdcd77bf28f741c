"""Several apps offer the same thing, and only one is authorised."""

from toolglot.canonical import pick, stable_number
from toolglot.planning.draws import Draw
from toolglot.shapes.shape import Brief, Goal, Pool, Shape

# A rule, and how an app is listed with and without leave.
_WORDINGS = (
    ("Never use an app that the user has not authorised.", "- {}: authorised", "- {}: not authorised"),
    ("Use only the services that are connected to this account.", "Connected: {}", "Not connected: {}"),
    (
        "Our subscriptions decide which tools you may call.",
        "We pay for {}.",
        "{} has expired, so leave it alone.",
    ),
    ("Tool policy", "allow {}", "deny {}"),
    ("Some of your tools do the same job.", "Always take {} for it.", "Security has not approved {}."),
)


def _brief(pool: Pool, draw: Draw) -> Brief:
    rivals = pool.toolbox.nearest(draw.tool.name, pool.toolbox.twins(draw.tool.name), 2, draw.id)
    rule, allowed, denied = pick(_WORDINGS, draw.id, "wording")
    lines = [
        (allowed if tool is draw.tool else denied).format(f"{tool.app} ({tool.name})")
        for tool in sorted([draw.tool, *rivals], key=lambda tool: stable_number(draw.id, "listed", tool.name))
    ]
    return Brief([Goal([pool.step(draw.tool, draw)])], "\n".join([rule, *lines]), rivals)


SHAPE = Shape(
    weight=0.5,
    needs="two apps that do the same job",
    can_lead=lambda pool, tool: bool(pool.toolbox.twins(tool.name).any()),
    brief=_brief,
    instructions="In this case several apps can do the job. The query names none of them.",
)
