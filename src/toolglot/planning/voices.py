"""Who asks, and how. Hashes choose, so that queries vary and rebuilds do not."""

from toolglot.canonical import pick
from toolglot.languages.tags import region_name, regions
from toolglot.planning.draws import Draw

_SPEAKERS = (
    "a student",
    "a parent",
    "a retired person",
    "an office worker",
    "a shop owner",
    "a traveller",
    "an engineer",
    "a journalist",
    "a teacher",
    "someone on a phone, in a hurry",
    "an assistant planning for a manager",
    "a hobbyist",
)
_REGISTERS = ("casual", "neutral", "polite", "formal", "terse, as typed into a search box", "spoken aloud")
_LENGTHS = (
    "one short sentence",
    "one sentence",
    "one or two sentences",
    "three sentences, with some context",
)


def voice(draw: Draw) -> dict[str, str]:
    spoken_in = regions(draw.language)
    home = [draw.tool.country] if draw.tool.country in spoken_in else spoken_in
    choices = {"speaker": _SPEAKERS, "register": _REGISTERS, "length": _LENGTHS}
    hints = {name: pick(options, draw.id, name) for name, options in choices.items()}
    return hints | ({"region": region_name(str(pick(home, draw.id, "region")))} if home else {})
