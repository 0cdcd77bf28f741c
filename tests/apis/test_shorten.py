from hypothesis import given, settings
from hypothesis import strategies as st

from toolglot.canonical import to_json
from toolglot.shorten import shorten

TEXT = st.text('a"\n\x01é', max_size=60)
JSON = st.recursive(
    st.none() | st.integers() | TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner),
    max_leaves=20,
)


@settings(derandomize=True, deadline=None, database=None)
@given(JSON, st.integers(3, 300))
def test_a_result_fits_is_marked_and_stays_so(result, max_chars):
    short = shorten(result, max_chars)
    assert len(to_json(short)) <= max_chars
    assert short == result if len(to_json(result)) <= max_chars else "…" in to_json(short)
    assert shorten(short, max_chars) == short


def test_first_items_and_small_fields_stay_whole():
    result = {"towns": [{"id": n, "name": f"Town {n}"} for n in range(500)], "about": "x" * 900, "total": 500}
    short = shorten(result, 300)
    *kept, mark = short["towns"]
    assert len(kept) >= 3 and kept == result["towns"][: len(kept)] and mark == f"… {500 - len(kept)} more"
    assert short["total"] == 500 and short["about"].endswith("xx…")
