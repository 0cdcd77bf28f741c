import json

import pytest
from apis.loopback import call, outcome_of, serving, source_at, tool_at
from hypothesis import given, settings
from hypothesis import strategies as st

from toolglot.canonical import to_json
from toolglot.paging import has_more, next_page
from toolglot.records import Rejected
from toolglot.thinning import excerpt, thinned


def commit(number):
    return {
        "url": f"https://example.org/commits/{number}",
        "sha": f"{number:08x}",
        "message": f"Change {number}",
        "verified": number % 2 == 0,
        "branch": "main",
        "parents": [],
        "author": {"id": number, "login": f"user{number}", "email": f"user{number}@example.org"},
        "diff": f"line {number}\n" * 20,
        "reviewer": {"login": "kim", "bio": "x" * 50} if number % 2 else None,
    }


COMMITS = [commit(number) for number in range(10)]


def test_fields_go_in_the_order_of_their_worth_and_every_item_stays():
    gone = []
    for limit in range(len(to_json(COMMITS)), 300, -20):
        kept = thinned(COMMITS, limit)
        assert len(kept) == 10 and len(to_json(kept)) <= limit
        flat = {*kept[1], *(f"author.{key}" for key in kept[1].get("author", ()))}
        gone += [
            n
            for n in ("url", "author.email", "branch", "verified", "diff", "author", "sha")
            if n not in {*flat, *gone}
        ]
    assert gone == ["url", "author.email", "branch", "verified", "diff", "author", "sha"]


@pytest.mark.parametrize("spelling", ["author.email", "/3/author/email", "data[].author.email", "Email"])
def test_a_needed_field_stays_however_it_is_spelled(spelling):
    kept = thinned(COMMITS, 480, [spelling])
    assert kept == [{"author": {"email": f"user{number}@example.org"}} for number in range(10)]


def test_a_needed_record_stays_as_its_label_and_its_absence_shows():
    assert thinned(COMMITS, 300, ["reviewer"])[:2] == [{"reviewer": None}, {"reviewer": {"login": "kim"}}]


def test_a_field_that_the_request_names_goes_late():
    assert "verified" not in thinned(COMMITS, 700)[0]
    assert "verified" in thinned(COMMITS, 700, request="Which are verified?")[0]


def test_what_says_that_there_is_more_stays():
    page = {"items": COMMITS, "total": 80, "next": "https://example.org/commits?page=2"}
    assert thinned(page, 400).keys() == page.keys()


@pytest.mark.parametrize(
    ("result", "needed"),
    [
        (COMMITS, ["diff"]),
        ("text " * 200, []),
        (list(range(500)), []),
        ({f"2026-01-{d:02}": d / 7 for d in range(1, 32)}, []),
    ],
)
def test_an_answer_that_does_not_fit_is_refused(result, needed):
    with pytest.raises(Rejected, match="max_result_chars is 500") as refusal:
        thinned(result, 500, needed)
    assert refusal.value.reason == "result_too_long"
    shown, is_cut = excerpt(result, 500, needed)
    assert is_cut and len(to_json(shown)) <= 500


def is_part_of(part, whole):
    if isinstance(whole, dict):
        return all(is_part_of(item, whole[key]) for key, item in part.items())
    if isinstance(whole, list):
        return len(part) == len(whole) and all(map(is_part_of, part, whole))
    return part == whole


KEYS = st.sampled_from(["id", "name", "data", "url", "total", "", "a/b", "EUR"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=30),
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(KEYS, inner, max_size=5),
)


@settings(derandomize=True, max_examples=300, database=None)
@given(VALUES, st.integers(20, 200), st.lists(KEYS, max_size=2))
def test_a_thinned_result_holds_nothing_that_the_api_did_not_send(result, limit, needed):
    try:
        kept = thinned(result, limit, needed)
    except Rejected:
        assert len(to_json(result)) > limit
    else:
        assert len(to_json(kept)) <= limit and is_part_of(json.loads(to_json(kept)), result)


@pytest.mark.parametrize(
    ("result", "parameter", "following"),
    [
        ({"orders": [1], "next_cursor": "c2"}, "cursor", "c2"),
        ({"orders": [1], "meta": {"nextPageToken": "c2"}}, "pageToken", "c2"),
        ({"items": [1], "total": 9, "next_page": 2}, "page", 2),
        ({"runs": [1, 2, 3], "total_entries": 9}, "offset", 3),
        ({"items": [1], "total": 9, "next_page": None}, "page", None),
        ({"items": [{"sku": "A"}], "total": 79.8}, "page", None),
        ([1, 2], "page", None),
    ],
)
def test_the_next_page_is_asked_for_in_the_api_s_own_way(result, parameter, following):
    tool = tool_at(None, "/a", **{parameter: {}})
    assert next_page(tool, {}, result) == (following and {parameter: following})
    assert has_more(result) == bool(following)


def test_what_headers_say_of_further_pages_enters_the_result():
    headers = {"Link": '<https://example.org/?page=2>; rel="next"', "X-Total-Count": "7"}
    assert outcome_of((200, [1], headers)).shown == {"data": [1], "has_more": True, "total_count": 7}
    assert outcome_of((200, [1], {"X-Total-Count": "7"})).shown == [1]


def test_a_public_address_stands_for_the_server_that_was_called():
    with serving(None) as server:
        texts = [f"See {server.url}/a/b.", "git@127.0.0.1:a/b.git", "ada@noreply.127.0.0.1", "127.0.0.10"]
        server.answer = lambda _: texts
        source = source_at(server.url, public_url="https://code.example.org")
        assert call(source, tool_at(server.url, "/a")).result == [
            "See https://code.example.org/a/b.",
            "git@code.example.org:a/b.git",
            "ada@noreply.code.example.org",
            "127.0.0.10",
        ]
