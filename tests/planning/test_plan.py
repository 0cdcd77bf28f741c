from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toolglot.planning.draws import Cell, Plan, apportion, next_round, voice
from toolglot.planning.toolbox import Toolbox, UsableTool, held_out
from toolglot.recipes.recipe import Split
from toolglot.tools import Probe, Tool


def toolbox(countries):
    tools = [
        Tool(name=f"t{number}", description=f"thing {number}", parameters={}, app="a", country=country)
        for number, country in enumerate(countries)
    ]
    alive = Probe(tool="", verdict="alive", evidence="")
    return Toolbox(
        (UsableTool(tool=tool, probe=alive, verification="executed") for tool in tools), Split(), 0
    )


def draws(box, count, language="ja"):
    return Plan(box, Cell(language, "single"), box.tools).draws(0, count)


def test_a_new_tool_only_inserts_its_own_draws():
    before, after = draws(toolbox(["global"] * 20), 200), draws(toolbox(["global"] * 21), 210)
    assert [draw.id for draw in after if draw.tool.name != "t20"] == [draw.id for draw in before]


def test_tools_lead_evenly_and_a_regions_own_most():
    leads = Counter(draw.tool.name for draw in draws(toolbox(["JP", "global", "global", "BR"]), 99))
    assert leads == {"t0": 48, "t1": 24, "t2": 24, "t3": 3}


def test_a_new_tool_displaces_a_distractor_only_by_taking_its_place():
    before, after = toolbox(["global"] * 50), toolbox(["global"] * 51)
    for row in map(str, range(100)):
        old, new = ({tool.name for tool in box.distractors(["t1"], 4, row)} for box in (before, after))
        assert new - old <= {"t50"}


@pytest.mark.parametrize("seed", range(20))
def test_two_of_ten_tools_are_held_out_and_never_all(seed):
    assert len(held_out(map(str, range(10)), Split(), seed)) >= 2
    assert held_out(["only"], Split(test_share=0.9), seed) == set()


@settings(derandomize=True, max_examples=50, database=None)
@given(st.integers(0, 10**6), st.lists(st.floats(0.01, 100), min_size=1, max_size=9))
def test_shares_add_up_and_stay_within_one_of_exact(total, weights):
    shares = apportion(total, dict(enumerate(weights)))
    assert sum(shares.values()) == total
    assert all(abs(shares[name] - total * weight / sum(weights)) <= 1 for name, weight in enumerate(weights))


def test_rounds_draw_the_quota_then_the_shortfall_over_the_yield_up_to_the_cap():
    assert next_round(100, 0, 0, 5) == 100
    assert next_round(100, 100, 70, 5) == 48  # (30 + 3) / 0.7
    assert next_round(100, 100, 70, 5, is_serial=True) == 30
    assert next_round(100, 100, 5, 5) == 400
    assert next_round(100, 100, 0, 5) == next_round(100, 150, 100, 5) == 0


def test_declined_draws_cost_no_attempt_but_cannot_go_on_for_ever():
    assert next_round(10, 10, 6, 1) == 0
    assert next_round(10, 10, 6, 1, declined=4) == 4
    assert next_round(10, 40, 0, 1, declined=40) == 0


def test_regions_are_drawn_by_their_speakers():
    def regions(language):
        return Counter(voice(draw)["region"] for draw in draws(toolbox(["global"]), 1000, language))

    assert regions("ko") == {"South Korea": 1000}
    german = regions("de")
    assert german["Germany"] > 800 and 50 < german["Austria"] < 150
