import json

import pytest

from toolglot.apis.http.requests import build_request
from toolglot.operations import KeyPlace


def collection(*items, **more):
    variables = [
        {"key": "base", "value": "https://example.org/v1"},
        {"key": "river", "value": "Aare"},
        {"key": "pin", "value": "s3cret-pin", "type": "secret"},
    ]
    return {"info": {"name": "Rivers"}, "item": list(items), "variable": variables, **more}


def test_postman_requests_to_one_address_are_one_tool(only_tool):
    url = {
        "raw": "{{base}}/rivers/:name?days=3",
        "variable": [{"key": "name", "value": "Reuss"}],
        "query": [{"key": "days", "value": "3"}, {"key": "unit", "value": "<unit>", "disabled": True}],
    }
    first = {"name": "River levels", "request": {"method": "GET", "url": url}}
    second = {"name": "Another", "request": "{{base}}/rivers/<name>?near={{river}}"}
    auth = {"type": "apikey", "apikey": [{"key": "key", "value": "X-Pass"}, {"key": "value", "value": "k"}]}
    tool = only_tool(collection({"name": "Water", "item": [first, second]}, auth=auth))
    assert (tool.name, tool.app, tool.tags) == ("River_levels", "Rivers", ["Water"])
    assert list(tool.parameters["properties"]) == ["name", "days", "unit", "near"]
    assert tool.parameters["properties"]["near"]["examples"] == ["Aare"]
    assert build_request(tool, tool.examples[0].arguments).url == "https://example.org/v1/rivers/Reuss?days=3"
    assert (tool.operation.key_place, tool.operation.secured) == (
        KeyPlace(location="header", name="X-Pass"),
        True,
    )


def test_a_postman_body_may_hold_comments_and_variables(only_tool):
    raw = """{"river": "{{river}}", // where
        "link": "https://example.org", "id": {{id}}, "pin": "{{pin}}", "cm": 4}"""
    header = [{"key": "Authorization", "value": "Bearer s3cret-token"}]
    request = {
        "method": "POST",
        "url": "{{host}}/notes",
        "header": header,
        "body": {"mode": "raw", "raw": raw},
    }
    tool = only_tool(collection({"name": "Add note", "request": request}))
    assert list(tool.parameters["properties"]) == ["river", "link", "id", "pin", "cm"]
    assert tool.examples[0].arguments == {"river": "Aare", "link": "https://example.org", "cm": 4}
    assert (tool.operation.base_url, tool.operation.path, tool.operation.secured) == (None, "/notes", True)
    assert "s3cret" not in tool.model_dump_json()


def test_no_live_key_of_a_postman_collection_enters_a_tool(collect, save):
    secrets = {"apiKey": "LIVE-1", "stripe_key": "LIVE-0123456789", "owm": "LIVE-2", "dbPassword": "LIVE-3"}
    variables = [
        {"key": key, "value": value, "type": "string"} for key, value in (secrets | {"key": "colour"}).items()
    ]
    url = (
        "https://example.org/a?appid={{apiKey}}&a={{stripe_key}}&b={{owm}}&token=LIVE-0123456789&key={{key}}"
    )
    raw = '{"login": {"user": "ana", "password": "LIVE-4"}, "db": "{{dbPassword}}"}'
    items = [
        {"name": "read", "request": url},
        {
            "name": "write",
            "request": {"method": "POST", "url": "https://example.org/b", "body": {"raw": raw}},
        },
    ]
    items[1]["request"]["auth"] = {"type": "bearer", "bearer": [{"key": "token", "value": "{{owm}}"}]}
    tools, _ = collect(save(collection(*items, variable=variables)))
    assert "LIVE" not in repr(tools)
    assert tools["read"].operation.key_place == KeyPlace(location="query", name="appid")
    assert tools["read"].examples[0].arguments == {"key": "colour"}
    assert tools["write"].examples[0].arguments == {"login": {"user": "ana"}}


def test_a_disabled_postman_body_gives_no_arguments(only_tool):
    request = {"method": "POST", "url": "{{base}}/a", "body": {"raw": '{"a": 1}', "disabled": True}}
    assert only_tool(collection({"name": "a", "request": request})).parameters["properties"] == {}


PARAMETERS = {
    "required_parameters": [
        {"name": "id", "type": "NUMBER", "description": "The river.", "default": "7"},
        {"name": "apiKey", "type": "STRING", "default": "demo"},
    ],
    "optional_parameters": [{"name": "day", "type": "DATE (YYYY-MM-DD)", "default": ""}],
}
SCHEMA = {
    "type": "object",
    "properties": {
        "id": {"type": "number", "description": "The river.", "examples": [7]},
        "day": {"type": "string", "format": "date"},
    },
    "required": ["id"],
}


def test_toolbench_instructions_give_each_definition_once(only_tool):
    api = {"category_name": "Health_and_Fitness", "tool_name": "Swim", "api_name": "Get level", **PARAMETERS}
    tool = only_tool([{"api_list": [api], "query": "a"}, {"api_list": [api], "query": "b"}])
    assert (tool.name, tool.app, tool.category, tool.operation) == ("Get_level", "Swim", "health", None)
    assert tool.parameters == SCHEMA
    assert tool.examples[0].arguments == {"id": 7}


def test_a_toolbench_tool_file_can_be_called(only_tool):
    api = {"name": "level", "url": "https://swim.p.rapidapi.com/rivers/{id}", "method": "GET", **PARAMETERS}
    tool = only_tool({"tool_name": "Swim", "api_list": [api]})
    assert build_request(tool, {"id": 7}).url == "https://swim.p.rapidapi.com/rivers/7"
    assert tool.operation.key_place.name == "X-RapidAPI-Key"


def test_itc_records_one_a_line(collect, save):
    records = [
        {
            "api_name": "水位查询",
            "url": "https://example.org/level?id=1&v=2",
            "country": "China",
            **PARAMETERS,
        },
        {"api_name": "Q&A post", "url": "https://example.org/qa", "method": "post", **PARAMETERS},
        {"api_name": "天气"},
        {"api_name": "bad", "url": "see the docs"},
    ]
    tools, (reject,) = collect(save("\n".join(map(json.dumps, records)), "itc.jsonl"))
    level, post, weather = tools.values()
    assert (level.country, level.parameters, level.operation.key_place.name) == ("CN", SCHEMA, "apiKey")
    assert build_request(level, {"id": 7}).url == "https://example.org/level?v=2&id=7"
    assert (post.name, json.loads(build_request(post, {"id": 7}).read())) == ("Q_A_post", {"id": 7})
    assert (weather.operation, weather.parameters) == (None, {"type": "object", "properties": {}})
    assert (reject.id, reject.detail) == ("itc.jsonl#bad", "'see the docs' is no web address")


INPUT = {
    "properties": {"at": {"$ref": "#/$defs/Place"}},
    "required": ["at"],
    "$defs": {"Place": {"type": "string"}},
}
FUNCTION = {"name": "tides.next", "description": "The next tide."}


@pytest.mark.parametrize(
    "document",
    [
        [{"type": "function", "function": FUNCTION | {"parameters": INPUT}}],
        {"model": "m", "tools": [FUNCTION | {"type": "function", "parameters": INPUT}]},
        {"jsonrpc": "2.0", "id": 1, "result": {"tools": [FUNCTION | {"inputSchema": INPUT}]}},
    ],
)
def test_openai_and_mcp_tool_lists(only_tool, document):
    tool = only_tool(document)
    assert (tool.name, tool.description, tool.operation) == ("tides_next", "The next tide.", None)
    assert tool.parameters == {"type": "object", "properties": {"at": {"type": "string"}}, "required": ["at"]}


def test_a_catalogue_gives_the_preferred_version_of_each_api(collect, serve, spec):
    versions = {
        "1": {"swaggerUrl": "specs/1.json", "info": {"x-apisguru-categories": ["open_data"]}},
        "2": {"swaggerUrl": "specs/2.json"},
    }
    catalogue = {
        "rivers": {"preferred": "1", "versions": versions},
        "gone": {"versions": {"2": versions["2"]}},
    }
    tools, (reject,) = collect(serve({"/list.json": catalogue, "/specs/1.json": spec()}).url + "/list.json")
    assert (tools["op"].category, tools["op"].origin) == ("data", "http://127.0.0.1/specs/1.json#GET /levels")
    assert reject.id == "list.json#gone"
    assert "404" in reject.detail
