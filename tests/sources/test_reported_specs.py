"""Specs like those of public bug reports, from the file to the request that is sent."""

import json
from pathlib import Path

import pytest
from apis.loopback import call, serving, source_at

from toolglot.apis.http.requests import build_request
from toolglot.arguments import differing_arguments, fault_in
from toolglot.recipes.apis import Source
from toolglot.recipes.loading import anchored, anchored_sources
from toolglot.recipes.recipe import Recipe
from toolglot.records import Rejected
from toolglot.sources.keywords import constraints
from toolglot.sources.labels import category_named

REPORTS = Path(__file__).parent.parent / "cases" / "reports"
TEXT = {"type": "string"}


def body(schema):
    return {"content": {"application/json": {"schema": schema}}}


def test_a_null_that_clears_a_field_is_sent_and_makes_another_call(only_tool):
    written = (REPORTS / "explicit-null-patch" / "spec.json").read_text()
    tool = only_tool(written)
    assert tool.examples[0].arguments == {"id": 4, "due": None}
    assert json.loads(build_request(tool, {"id": 4, "due": None, "title": None}).read()) == {"due": None}
    assert differing_arguments(tool.parameters, {"id": 4, "due": None}, {"id": 4}) == {"due"}
    creating = only_tool(written.replace('"patch"', '"post"'))
    assert build_request(creating, {"id": 4, "due": None}).read() == b"{}"


def test_a_path_value_that_spans_segments_keeps_its_slashes(collect):
    tools, _ = collect(REPORTS / "resource-name-slashes" / "spec.json")
    assert len(tools) == 3
    for version, tool in enumerate(tools.values(), 1):
        assert list(tool.parameters["properties"]) == ["name"]
        sent = build_request(tool, {"name": "sites/4/meters/9?#"})
        assert sent.url.raw_path.decode() == f"/v{version}/sites/4/meters/9%3F%23"
        with pytest.raises(Rejected, match="may not be"):
            build_request(tool, {"name": "sites/../meters/9"})


@pytest.mark.parametrize("pattern", ["^[^/]+$", "/^.+$/", "^(?!.*/).+$", r"A\d(\/A(\d)?)?"])
def test_other_patterns_leave_slashes_escaped(only_tool, spec, pattern):
    parameter = {"name": "id", "in": "path", "schema": TEXT | {"pattern": pattern}}
    tool = only_tool(spec({"/{id}": {"get": {"parameters": [parameter]}}}))
    assert build_request(tool, {"id": "a/b"}).url.raw_path == b"/a%2Fb"


def test_allow_reserved_keeps_signs_but_ends_no_value(only_tool, spec):
    tool = only_tool(spec(parameters=[{"name": "q", "in": "query", "allowReserved": True}]))
    assert build_request(tool, {"q": "a/b:c,d&e=#"}).url.query == b"q=a/b:c,d%26e%3D%23"


def test_a_get_sends_a_body_only_if_it_has_something_to_say(only_tool, spec):
    tool = only_tool(spec(requestBody=body({"properties": {"q": TEXT}})))
    assert (build_request(tool, {}).read(), json.loads(build_request(tool, {"q": "a"}).read())) == (
        b"",
        {"q": "a"},
    )


def test_a_pattern_that_could_take_for_ever_is_dropped(only_tool):
    tool = only_tool((REPORTS / "slow-pattern" / "spec.json").read_text())
    assert "pattern" not in tool.parameters["properties"]["q"]
    assert not constraints({"pattern": "(a|.)" * 30 + "$"})
    for usual in (r"^\d{1,3}\.\d{1,3}\.\d{1,3}\.\d{1,3}$", r"^\w+@\w+\.[a-z]{2,63}$", "^.{1,4000}$"):
        assert constraints({"pattern": usual}) == {"pattern": usual}


def test_a_promised_204_is_a_success(only_tool, own_ports):
    with serving(lambda _: (204, b"")) as server:
        own_ports.add(server.port)
        tool = only_tool((REPORTS / "no-content-success" / "spec.json").read_text(), base_url=server.url)
        outcome = call(source_at(server.url, name=tool.source, allow=[tool.name]), tool, {"id": 12})
    assert (outcome.verdict, outcome.result) == ("alive", {"status": 204})


def test_arguments_in_a_function_s_alternatives_are_offered(collect, only_tool):
    tools, _ = collect(REPORTS / "mcp-root-one-of" / "tools.json")
    assert tools["find_parcel"].parameters == {
        "type": "object",
        "properties": {"tracking_code": TEXT, "order_number": {"type": "integer"}},
    }
    base = {"properties": {"kind": TEXT}, "required": ["kind"]}
    kinds = [
        {"allOf": [{"$ref": "#/$defs/code"}]},
        {"anyOf": [{"properties": {"order": TEXT}, "required": ["order"]}]},
    ]
    named = {"root": {"allOf": [base, {"oneOf": kinds}]}, "code": {"properties": {"code": TEXT}}}
    tool = only_tool([{"name": "find", "inputSchema": {"$ref": "#/$defs/root", "$defs": named}}])
    assert tool.parameters == {
        "type": "object",
        **base,
        "properties": dict.fromkeys(["kind", "code", "order"], TEXT),
    }


def test_the_fields_of_a_body_s_subtypes_are_offered(only_tool, spec):
    pet = {"$ref": "#/components/schemas/Pet"}
    schemas = {
        "Pet": {
            "properties": {"kind": TEXT},
            "discriminator": {"propertyName": "kind", "mapping": {"d": "Dog"}},
        },
        "Cat": {"allOf": [pet, {"properties": {"coat": TEXT}, "required": ["coat"]}]},
        "Dog": {"properties": {"breed": TEXT}},
    }
    tool = only_tool(spec(method="post", requestBody=body(pet), top={"components": {"schemas": schemas}}))
    assert tool.parameters["properties"].keys() == {"kind", "coat", "breed"}
    assert fault_in(tool, {"kind": "d", "breed": "pug"}) is None


def test_one_page_of_a_tool_list_says_that_more_are_missing(collect, save):
    tools, rejects = collect(
        save({"result": {"tools": [{"name": "a", "inputSchema": {}}], "nextCursor": "2"}})
    )
    assert list(tools) == ["a"] and "nextCursor" in rejects[0].detail


def test_a_required_body_field_called_key_is_kept(only_tool, spec):
    fields = {"key": TEXT | {"description": "Your project key."}, "api_key": TEXT}
    tool = only_tool(spec(method="post", requestBody=body({"properties": fields, "required": list(fields)})))
    assert tool.parameters["required"] == list(tool.parameters["properties"]) == ["key"]
    form = [{"name": "key", "in": "formData", "required": True, **fields["key"]}]
    assert only_tool(spec(method="post", parameters=form)).parameters["required"] == ["key"]


def test_a_key_in_the_path_needs_a_credential(collect, save, spec):
    tools, rejects = collect(save(spec({"/v6/{apiKey}/rates": {"get": {}}})))
    assert not tools and "path = 'apiKey'" in rejects[0].detail


def test_openapi_3_2_loses_no_operation(collect, save, spec):
    form = {
        "schema": {"properties": {"town": TEXT}, "required": ["town"]},
        "examples": {"a": {"dataValue": {"town": "Kiel"}}},
    }
    whole = {"name": "all", "in": "querystring", "content": {"application/x-www-form-urlencoded": form}}
    item = {"query": {"parameters": [whole]}, "additionalOperations": {"COPY": {}}}
    tools, rejects = collect(save(spec({"/stops": item}, top={"openapi": "3.2.0"})))
    assert ({name: tool.effect for name, tool in tools.items()}, rejects) == (
        {"query_stops": "read", "copy_stops": "write"},
        [],
    )
    sent = build_request(tools["query_stops"], tools["query_stops"].examples[0].arguments)
    assert (sent.method, sent.url.raw_path) == ("QUERY", b"/stops?town=Kiel")


@pytest.mark.parametrize(
    ("label", "category"),
    [
        ("BookRestaurant", "food"),
        ("book_hotel", "travel"),
        ("booking", "travel"),
        ("Books", "culture"),
        ("authors", None),
    ],
)
def test_a_category_is_not_taken_from_a_word_s_first_letters_alone(label, category):
    assert category_named(label) == category


def test_sources_get_distinct_names(tmp_path):
    sources = anchored_sources([Source(location="x", name=name) for name in ("a", "a", "a-2")], tmp_path)
    assert [source.name for source in sources] == ["a", "a-3", "a-2"]


def test_the_prompts_may_lie_in_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "x").mkdir()
    assert anchored(Recipe(prompts="~/x"), tmp_path / "project").prompts == str(tmp_path / "x")
