import copy
import json
import random

import pytest
from jsonschema import Draft202012Validator

from toolglot.apis.http.requests import build_request
from toolglot.operations import KeyPlace
from toolglot.records import Reason
from toolglot.sources.schemas import MAX_PARAMETERS_SIZE, MAX_RESPONSE_SIZE
from toolglot.tools import Example

TEXT = {"type": "string"}


def query(name, schema=TEXT, **more):
    return {"name": name, "in": "query", "schema": schema, **more}


def content(schema, **more):
    return {"content": {"application/json": {"schema": schema, **more}}}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


@pytest.mark.parametrize(
    ("written", "mended"),
    [
        ({"type": "int", "default": "10"}, {"type": "integer", "default": 10}),
        ({"type": "String", "enum": [1, 2], "default": 3}, {"type": "string", "enum": ["1", "2"]}),
        (
            {"type": "number", "minimum": 0, "exclusiveMinimum": True},
            {"type": "number", "exclusiveMinimum": 0},
        ),
        ({"type": "number", "multipleOf": 0.01, "maximum": "9.50"}, {"type": "number", "maximum": 9.5}),
        (TEXT | {"nullable": True, "enum": ["a"]}, {"type": ["string", "null"], "enum": ["a", None]}),
        ({"anyOf": [{"type": "integer"}, {"type": "null"}]}, {"type": ["integer", "null"]}),
        ({"oneOf": [{"type": "integer"}, TEXT]}, {"anyOf": [{"type": "integer"}, TEXT]}),
        ({"type": "array", "items": TEXT, "enum": ["a"]}, {"type": "array", "items": TEXT | {"enum": ["a"]}}),
        ({"allOf": [TEXT | {"maxLength": 3}, {"maxLength": 9}]}, TEXT | {"maxLength": 3}),
        (TEXT | {"pattern": "^[A-Z]{2}$"}, TEXT | {"pattern": "^[A-Z]{2}$"}),
        (TEXT | {"pattern": "^(a+)+$"}, TEXT),
        (TEXT | {"pattern": "/^a$/"}, TEXT),
        (
            {"const": "v1", "description": "<p>One &amp; only</p>"},
            {"description": "One & only", "enum": ["v1"]},
        ),
        ({}, TEXT),
    ],
)
def test_sloppy_schemas_are_mended(only_tool, spec, written, mended):
    assert only_tool(spec(parameters=[query("x", written)])).parameters["properties"]["x"] == mended


def test_a_body_has_the_fields_of_all_its_parts_but_none_that_the_server_assigns(only_tool, spec):
    stored = {"required": ["id", "name"], "properties": {"id": ref("Id"), "name": TEXT}}
    body = {"allOf": [ref("Stored"), {"required": ["km"], "properties": {"km": {"type": "number"}}}]}
    top = {"components": {"schemas": {"Stored": stored, "Id": TEXT | {"readOnly": True}}}}
    example = {"id": "r1", "name": "Aare", "km": 292}
    tool = only_tool(spec(method="post", top=top, requestBody=content(body, example=example)))
    assert list(tool.parameters["properties"]) == tool.parameters["required"] == ["name", "km"]
    assert tool.examples == [Example(arguments={"name": "Aare", "km": 292})]


def test_slots_and_path_parameters_are_matched(only_tool, spec):
    parameters = [{"name": name, "in": "path", "schema": TEXT} for name in ("river", "stray", "day")]
    tool = only_tool(spec({"rivers/:river/{gauge}?unit=cm&on={day}": {"get": {"parameters": parameters}}}))
    assert tool.parameters["required"] == ["river", "gauge"]
    url = build_request(tool, {"river": "aare", "gauge": "7", "on": "monday"}).url
    assert url == "https://rivers.example.org/rivers/aare/7?unit=cm&on=monday"


def test_an_argument_in_another_script_keeps_its_name_as_a_title(only_tool, spec):
    tool = only_tool(spec(parameters=[query("河川", description="River\x00")]))
    ((name, schema),) = tool.parameters["properties"].items()
    assert name.isascii()
    assert schema == {"title": "河川", "type": "string", "description": "River"}
    assert build_request(tool, {name: "a"}).url.params["河川"] == "a"


def test_swagger_2(only_tool):
    parameters = [
        {"name": "ids", "in": "query", "type": "array", "items": {"type": "integer"}, "x-example": "1,2"},
        {"name": "tag", "in": "query", "type": "array", "items": TEXT, "collectionFormat": "multi"},
        {"name": "note", "in": "formData", "type": "string", "required": True, "x-example": "high water"},
    ]
    paths = {"/notes": {"post": {"parameters": parameters}}}
    server = {"host": "example.org", "basePath": "/v2/", "schemes": ["http", "https"]}
    tool = only_tool({"swagger": 2.0, "paths": paths, **server})
    request = build_request(tool, tool.examples[0].arguments | {"tag": ["a", "b"]})
    assert (tool.name, request.url) == ("post_notes", "https://example.org/v2/notes?ids=1,2&tag=a&tag=b")
    assert request.read() == b"note=high%20water"


def test_the_nearest_server_is_used_unless_the_recipe_names_one(only_tool, spec):
    document = spec(servers=[{"url": "https://{tenant}.example.org"}, {"url": "files.example.org/v3"}])
    assert only_tool(document).operation.url == "https://files.example.org/v3/levels"
    assert only_tool(document, base_url="http://127.0.0.1:9").operation.url == "http://127.0.0.1:9/levels"


def test_a_security_scheme_is_no_parameter(only_tool, spec):
    schemes = {"k": {"type": "apiKey", "in": "query", "name": "pass"}}
    top = {"components": {"securitySchemes": schemes}, "security": [{"k": []}]}
    tool = only_tool(spec(top=top, parameters=[query("pass"), query("river")]))
    assert list(tool.parameters["properties"]) == ["river"]
    assert (tool.operation.key_place, tool.operation.secured) == (
        KeyPlace(location="query", name="pass"),
        True,
    )
    assert not only_tool(spec(top=top, security=[{}, {"k": []}])).operation.secured


def test_keys_among_ordinary_parameters_are_told_from_their_lookalikes(only_tool, spec):
    keys = [
        query("api_key", required=True),
        query("token", description="Authentication token"),
        {"name": "X-Auth-Token", "in": "header"},
        {"name": "X-Tenant", "in": "header"},
    ]
    lookalikes = [query("key", description="The entry to read."), query("page_token"), query("author")]
    tool = only_tool(spec(parameters=keys + lookalikes), headers={"x-tenant": "acme"})
    assert list(tool.parameters["properties"]) == ["key", "page_token", "author"]
    assert (tool.operation.key_place.name, tool.operation.secured) == ("api_key", True)


def test_examples_are_complete_valid_and_documented(only_tool, spec):
    river = query("river", required=True, examples={"a": {"value": "Aare"}, "b": {"value": "Reuss"}})
    options = [
        query("days", {"type": "integer", "example": 3}),
        query("unfit", {"type": "integer", "maximum": 5}, example=9),
        query("unit", TEXT | {"default": "cm", "enum": ["cm", "m"]}),
    ]
    assert [example.arguments for example in only_tool(spec(parameters=[river, *options])).examples] == [
        {"river": "Aare", "days": 3},
        {"river": "Reuss", "days": 3},
        {"river": "Aare"},
    ]
    assert only_tool(spec(parameters=[query("river", required=True), *options])).examples == []


def test_a_spec_can_give_labels_and_example_queries(only_tool, spec):
    example = {"arguments": {"river": "Aare"}, "language": "de", "query": "Wie hoch steht die Aare?"}
    info = {"title": "Pegel", "x-country": "ch", "x-category": "Environment"}
    info |= {"license": {"name": "CC0"}, "termsOfService": "https://example.org/terms"}
    tool = only_tool(
        spec(top={"info": info}, parameters=[query("river")], **{"x-toolglot-examples": [example]})
    )
    assert tool.examples == [Example(**example)]
    assert (tool.app, tool.country, tool.category) == ("Pegel", "CH", "environment")
    assert (tool.licence, tool.terms) == ("CC0", "https://example.org/terms")


def test_a_broken_operation_is_named_and_the_others_go_on(collect, save, spec):
    paths = {
        "/a": {"get": {"parameters": [query("x", ref("Missing"))]}},
        "/b": {"get": {"responses": {"200": content({"properties": {"n": TEXT, "m": ref("Missing")}})}}},
        "/c/{apiKey}": {"get": {}},
    }
    tools, rejects = collect(save(spec(paths)))
    assert tools["get_b"].operation.response_schema == {"type": "object", "properties": {"n": TEXT, "m": {}}}
    assert [(reject.id, reject.reason) for reject in rejects] == [
        ("api.json#GET /a", Reason.BROKEN_OPERATION),
        ("api.json#GET /c/{apiKey}", Reason.BROKEN_OPERATION),
    ]
    assert "#/components/schemas/Missing" in rejects[0].detail


@pytest.mark.parametrize("combine", [dict, lambda **parts: {"anyOf": list(parts["properties"].values())}])
def test_references_that_multiply_are_cut_to_size(collect, save, spec, combine):
    schemas = {f"S{n}": combine(properties={f"f{i}": ref(f"S{n + 1}") for i in range(9)}) for n in range(30)}
    top = {"components": {"schemas": schemas | {"S30": TEXT}}}
    document = spec(top=top, parameters=[query("x", ref("S0"))], responses={"200": content(ref("S0"))})
    tools, rejects = collect(save(document))
    assert rejects == []
    assert "x" in tools["op"].parameters["properties"]
    assert len(json.dumps(tools["op"].parameters)) <= MAX_PARAMETERS_SIZE
    assert len(json.dumps(tools["op"].operation.response_schema)) <= MAX_RESPONSE_SIZE


def test_options_go_before_required_arguments_do(only_tool, spec):
    options = [query(f"option{n}", description="Some words. " * 30) for n in range(2000)]
    tool = only_tool(spec(parameters=[*options, query("river", required=True)]))
    assert len(json.dumps(tool.parameters)) <= MAX_PARAMETERS_SIZE
    assert {"option0", "river"} <= tool.parameters["properties"].keys()
    assert [binding.argument for binding in tool.operation.bindings] == list(tool.parameters["properties"])


def places(node):
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


def test_no_damage_to_a_document_of_any_format_crashes_or_gives_an_invalid_tool(
    collect, save, spec, tmp_path
):
    node = {"type": "object", "required": ["a"], "additionalProperties": TEXT, "example": {"a": [1]}}
    node["properties"] = {
        "a": {"type": "array", "items": {"type": "integer", "minimum": 1, "enum": [1]}, "maxItems": 3},
        "b": {"oneOf": [ref("Node"), TEXT | {"pattern": "a", "default": "a", "format": "x", "const": "a"}]},
    }
    parameters = [query("q", style="form", explode=True, examples={"a": {"value": "b"}}, description="d")]
    top = {
        "components": {"schemas": {"Node": node}, "securitySchemes": {"k": {"in": "query", "name": "k"}}},
        "servers": [{"url": "https://{a}.example.org", "variables": {"a": {"default": "b"}}}],
        "security": [{"k": []}],
    }
    body = content({"allOf": [ref("Node"), ref("Node")]}, encoding={"a": {"style": "form"}})
    url = {"raw": "{{base}}/a/:b?c=d", "query": [{"key": "c", "value": "d"}], "variable": [{"key": "b"}]}
    request = {"method": "POST", "url": url, "header": [{"key": "h"}], "body": {"raw": '{"a": [1]}'}}
    auth = {"type": "apikey", "apikey": [{"key": "key", "value": "k"}]}
    flat = {"api_name": "a", "url": "https://example.org/{b}?c=1", "method": "GET", "country": "Japan"}
    flat["required_parameters"] = [{"name": "b", "type": "int", "default": "1"}]
    originals = [
        spec(top=top, method="post", parameters=parameters, requestBody=body, responses={"200": body}),
        {"swagger": "2.0", "host": "example.org", "paths": {"/{a}": {"get": {"parameters": parameters}}}},
        {"info": {"name": "p"}, "auth": auth, "item": [{"name": "i", "request": request}]},
        [{"api_list": [flat]}],
        [flat],
        {"tools": [{"type": "function", "function": {"name": "f", "parameters": node | {"$defs": {}}}}]},
    ]
    junk = [
        None,
        True,
        -1,
        1.5,
        10**400,
        "",
        "x y",
        "//[",
        "#/",
        [],
        [[]],
        [None],
        {},
        {"$ref": "#"},
        [{"a": 1}],
    ]
    chance = random.Random(1)
    for number in range(1200):
        damaged = json.loads(json.dumps(chance.choice([originals[0], *originals])))
        for holder, key in chance.sample(list(places(damaged)), 2):
            holder[key] = copy.deepcopy(chance.choice(junk))
        save(json.dumps(damaged).replace("example.org", f"n{number}.example.org"), f"{number}.json")
    tools, rejects = collect(tmp_path)
    assert len(tools) > 300 and len(rejects) > 100, "both paths are exercised"
    for written in {json.dumps(tool.parameters) for tool in tools.values()}:
        Draft202012Validator.check_schema(json.loads(written))
    for tool in tools.values():
        for example in tool.examples:
            Draft202012Validator(tool.parameters).validate(example.arguments)
