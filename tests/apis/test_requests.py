import json
from urllib.parse import parse_qsl, unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toolglot.apis.http.requests import build_request
from toolglot.operations import Binding, Operation
from toolglot.records import Rejected
from toolglot.tools import Tool

LIST, OBJECT = ["a", "b"], {"x": 1, "y": True}


def request(value, location, path="/p", name="v", body_type=None, **style):
    binding = Binding(argument="v", name=name, location=location, **style)
    operation = Operation(
        method="POST", base_url="http://api.test/v1", path=path, bindings=[binding], body_type=body_type
    )
    parameters = {"type": "object", "properties": {"v": {}}, "required": ["v"]}
    tool = Tool(name="t", description="", parameters=parameters, app="a", operation=operation)
    return build_request(tool, {"v": value})


@pytest.mark.parametrize(
    ("style", "explode", "value", "expected"),
    [
        ("simple", False, "Rhône/Sud", "Rh%C3%B4ne%2FSud"),
        ("simple", False, 3.0, "3"),
        ("simple", False, OBJECT, "x,1,y,true"),
        ("simple", True, OBJECT, "x=1,y=true"),
        ("label", False, LIST, ".a,b"),
        ("label", True, LIST, ".a.b"),
        ("matrix", False, LIST, ";v=a,b"),
        ("matrix", True, LIST, ";v=a;v=b"),
        ("matrix", True, OBJECT, ";x=1;y=true"),
    ],
)
def test_path_styles(style, explode, value, expected):
    built = request(value, "path", "/p/{v}/q", style=style, explode=explode)
    assert built.url.raw_path.decode() == f"/v1/p/{expected}/q"


@pytest.mark.parametrize(
    ("style", "explode", "value", "expected"),
    [
        ("form", True, LIST, "v=a&v=b"),
        ("form", False, LIST, "v=a,b"),
        ("form", True, OBJECT, "x=1&y=true"),
        ("spaceDelimited", False, LIST, "v=a b"),
        ("pipeDelimited", False, LIST, "v=a|b"),
        ("tabDelimited", False, LIST, "v=a\tb"),
        ("deepObject", True, {"a": {"b": [7]}, "c": 1}, "v[a][b][0]=7&v[c]=1"),
        ("json", False, OBJECT, 'v={"x": 1, "y": true}'),
    ],
)
def test_query_styles(style, explode, value, expected):
    built = request(value, "query", "/p?fixed=1#Action", style=style, explode=explode)
    assert unquote(built.url.query.decode()) == f"fixed=1&{expected}"


def test_bodies():
    typed = request([1, "é"], "body", body_type="application/vnd.api+json")
    assert (json.loads(typed.content), typed.headers["Content-Type"]) == (
        [1, "é"],
        "application/vnd.api+json",
    )
    assert json.loads(request(7, "field", name="code").content) == {"code": 7}
    assert request({"a": "b&c"}, "body", body_type="application/x-www-form-urlencoded").content == b"a=b%26c"
    assert request("<a/>", "body", body_type="text/xml").content == b"<a/>"
    first, second = (request("a", "field", body_type="multipart/form-data") for _ in range(2))
    assert first.content == second.content and b'name="v"\r\n\r\na\r\n' in first.content


@pytest.mark.parametrize("value", ["", ".", "..", "../admin", "a/../b", "..\\b", "..;"])
def test_a_path_argument_cannot_climb_or_vanish(value):
    with pytest.raises(Rejected):
        request(value, "path", "/p/{v}/q")


def test_an_argument_cannot_add_or_take_over_a_header():
    with pytest.raises(Rejected, match="one line"):
        request("a\r\nX-Admin: 1", "header")
    assert request("other.test", "header", name="Host").headers["Host"] == "api.test"
    assert request("a; admin=1", "cookie").headers["Cookie"] == "v=a%3B%20admin%3D1"


@settings(derandomize=True, deadline=None, database=None)
@given(st.text("a/?#@:%&=+{}\\ é\n", min_size=1))
def test_any_text_arrives_as_one_value(text):
    in_path, in_query = request(text, "path", "{v}/q").url, request(text, "query").url
    assert in_path.host == "api.test"
    assert [unquote(part) for part in in_path.raw_path.decode().split("/")] == ["", "v1", text, "q"]
    assert parse_qsl(in_query.query.decode()) == [("v", text)]


def test_an_exploded_list_repeats_its_name_whatever_its_delimiter():
    assert request(LIST, "query", style="pipeDelimited", explode=True).url.query == b"v=a&v=b"
