"""Specs that break other converters, from the file to the request that is sent."""

import json
import re
from pathlib import Path
from urllib.parse import unquote

import pytest
from jsonschema import Draft202012Validator

from toolglot.apis.http.requests import build_request

CASES = Path(__file__).parent.parent / "cases" / "specs"


@pytest.fixture
def case(only_tool):
    return lambda name: only_tool((CASES / f"{name}.yaml").read_bytes())


def accepts(tool, arguments):
    return Draft202012Validator(tool.parameters).is_valid(arguments)


def test_a_circular_reference_gives_a_finite_schema(case):
    tool = case("circular-ref")
    assert "$ref" not in json.dumps(tool.parameters)
    assert accepts(tool, {"name": "a", "parts": [{"name": "b", "parts": [{"name": "c"}]}]})
    assert not accepts(tool, {"parts": []})
    assert not accepts(tool, {"name": "a", "parts": [{"name": 1}]})


def test_an_operation_overrides_its_paths_parameters(case):
    tool = case("path-level-parameters")
    assert tool.parameters == {
        "type": "object",
        "properties": {"river": {"type": "string"}, "days": {"type": "integer", "maximum": 30}},
        "required": ["river"],
    }
    assert build_request(tool, {"river": "Rhône/Sud"}).url.raw_path == b"/v1/rivers/Rh%C3%B4ne%2FSud/levels"


def test_one_name_in_two_places_gives_two_arguments(case):
    request = build_request(case("name-collision"), {"code": "A1", "body_code": 7})
    assert (request.method, request.url.path) == ("PUT", "/v1/stops/A1")
    assert json.loads(request.read()) == {"code": 7}


def test_an_array_body_is_sent_bare(case):
    tool = case("array-body")
    assert tool.parameters["required"] == ["body"]
    assert json.loads(build_request(tool, {"body": ["a", "b"]}).read()) == ["a", "b"]


def test_tool_names_are_legal_and_stay_the_same(collect):
    tools, _ = collect(CASES / "tool-names.yaml")
    assert list(tools) == [
        "NationalStatisticsController_listQuarterlyPopulationEst_a22ec50a",
        "NationalStatisticsController_listQuarterlyPopulationEst_032e0d50",
        "get_tenki",
        "get_shukujitsu",
    ]
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in tools)


def test_server_variables_take_their_defaults(case):
    assert build_request(case("server-variables"), {}).url == "https://at.example.org/v4/holidays"


def test_a_relative_server_needs_the_specs_own_address(case, collect, serve):
    assert case("relative-server").operation.base_url is None
    site = serve({"/docs/spec.yaml": (CASES / "relative-server.yaml").read_text()})
    tools, _ = collect(f"{site.url}/docs/spec.yaml")
    assert tools["listLakes"].operation.url == f"{site.url}/open/v2/lakes"
    assert tools["listLakes"].origin == "docs/spec.yaml#GET /lakes"


def test_query_styles(case):
    arguments = {"to": ["JPY", "KRW"], "bank": ["a", "b"], "kind": ["x", "y"], "span": {"year": 2024}}
    query = build_request(case("query-styles"), arguments).url.query.decode()
    assert unquote(query) == "to=JPY,KRW&bank=a&bank=b&kind=x|y&span[year]=2024"


def test_arguments_are_sent_under_their_original_names(case):
    tool = case("argument-names")
    arguments = {"leaves_gt": "8", "leaves_lt": "9", "top": 3, "via": ["Bern"]}
    assert list(tool.parameters["properties"]) == list(arguments)
    query = build_request(tool, arguments).url.query.decode()
    assert unquote(query) == "leaves>=8&leaves<=9&$top=3&via[]=Bern"


def test_a_unicode_pattern_is_dropped(case):
    tool = case("unicode-pattern")
    assert tool.parameters["properties"] == {"surname": {"type": "string"}}


def test_unset_options_are_valid_and_not_sent(case):
    tool = case("unset-options")
    arguments = {"town": "Kiel", "since": None, "tags": []}
    assert accepts(tool, arguments)
    assert tool.parameters["properties"]["open"]["default"] is True
    assert build_request(tool, arguments).url.query == b"town=Kiel"


def test_media_types_are_kept(case):
    tool = case("media-types")
    request = build_request(tool, {"region": "Alps"})
    assert request.headers["content-type"] == "application/vnd.api+json"
    assert json.loads(request.read()) == {"region": "Alps"}
    assert tool.operation.response_types == ["text/csv"]


def test_yaml_scalars_stay_text(case):
    tool = case("yaml-scalars")
    properties = tool.parameters["properties"]
    assert properties["country"]["enum"] == ["SE", "NO", "DK"]
    assert properties["compare"]["enum"] == ["<", "="]
    assert tool.examples[0].arguments == {"on": "2025-05-17", "opens": "12:30", "postcode": "0150"}
