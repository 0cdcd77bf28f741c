"""Files, folders and URLs; references between them; and the limits on them."""

import hashlib
import json

import pytest
import yaml

from toolglot.errors import ToolglotError, UsageError
from toolglot.recipes.apis import Auth, Source
from toolglot.records import Reason
from toolglot.sources.locations import check_location
from toolglot.sources.parsing import MAX_BYTES, MAX_NESTING, parse

RIVER = {"name": "river", "in": "query", "schema": {"type": "string", "enum": ["Rhône"]}}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("write", [lambda d: json.dumps(d, indent="\t", ensure_ascii=False), yaml.dump])
def test_files_as_windows_saves_them(collect, save, spec, encoding, write):
    content = write(spec(parameters=[RIVER])).replace("\n", "\r\n").encode(encoding)
    tools, _ = collect(save(content, "Rivers API.txt"))
    assert tools["op"].parameters["properties"]["river"] == RIVER["schema"]
    assert tools["op"].origin == "Rivers API.txt#GET /levels"
    assert tools["op"].checksum == hashlib.sha256(content).hexdigest()


def test_yaml_is_read_as_json_would_be():
    text = "base: &b {a: 1, b: 2}\n200: {<<: *b, b: 1.10, c: !!str 5, d: 2.5, e: ~, f: True, g: yes}"
    assert parse(text)["200"] == {"a": 1, "b": "1.10", "c": "5", "d": 2.5, "e": None, "f": True, "g": "yes"}


LAUGHS = "a0: &a0 [ha]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(20))
LADDER = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(MAX_NESTING))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        ('// note\n{"openapi": "3.0.0"}', "invalid JSON at line 1"),
        ('{"openapi": "3.0.0",\n"paths": {},}', "invalid JSON at line 2"),
        ("openapi: 3.0.0\npaths:\n\t/a: {}", "invalid YAML at line 3"),
        ("title: Rhône".encode("cp1252"), "save it as UTF-8"),
        ("<!doctype html><title>Swagger UI</title>", "a web page"),
        ('{"name": "package"}', "none of the known formats"),
        ("a: 1\n---\nb: 2", "several YAML documents"),
        ("a: &a [*a]", "refers to itself"),
        (LAUGHS, "aliases expand"),
        (LADDER, "nested more than 100"),
        ("a: " + "[" * 500 + "]" * 500, "nested more than 100"),
        ('{"a":' * 101 + "1" + "}" * 101, "nested more than 100"),
        ("[" * 200_000, "nested too deeply"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_unreadable_file_is_a_reject_with_its_cause(collect, save, content, cause):
    tools, (reject,) = collect(save(content))
    assert (tools, reject.id, reject.reason) == ({}, "api.json", Reason.UNREADABLE_SOURCE)
    assert cause in reject.detail


def test_a_file_past_the_size_limit_is_not_read(collect, save):
    file = save("")
    with file.open("wb") as sparse:
        sparse.truncate(MAX_BYTES + 1)
    assert collect(file)[1][0].detail == "larger than 64 MB"


@pytest.mark.parametrize("location", ["missing.yaml", "*.yml", "empty"])
def test_a_location_that_gives_no_file_is_a_usage_error(tmp_path, location):
    (tmp_path / "empty").mkdir()
    with pytest.raises(UsageError, match=r"source 'mine': .*no "):
        check_location(Source(location=str(tmp_path / location), name="mine"))


def test_a_url_that_cannot_be_fetched_fails_the_run(collect, serve):
    with pytest.raises(ToolglotError, match=r"source 'source0' cannot be fetched: .*404"):
        collect(f"{serve({}).url}/openapi.json")


@pytest.mark.parametrize("location", ["", "/**/*", "/v1/main.json", "/v1/../v1/m*.json"])
def test_a_spec_in_several_files(collect, save, spec, tmp_path, location):
    folder = "specs [new]"
    save(spec({"/levels": {"$ref": "paths/levels.yaml"}}), f"{folder}/v1/main.json")
    operation = {"parameters": [{"$ref": "#/x-river"}], "description": {"$ref": "../about.md"}}
    operation["responses"] = {"404": {"$ref": "../error.json"}}
    river = RIVER | {"schema": {"$ref": "../shared%20parts.json#/a~1b"}}
    save(yaml.dump({"get": operation, "x-river": river}), f"{folder}/v1/paths/levels.yaml")
    save({"a/b": RIVER["schema"]}, f"{folder}/v1/shared parts.json")
    save({"description": "Not found"}, f"{folder}/v1/error.json")
    save("Water levels: by *river*: hourly.", f"{folder}/v1/about.md")
    save("# Specs\n\n| Who | Where |\n|-|-|\n| Us | [home](https://example.org) |", f"{folder}/README.md")
    tools, rejects = collect(f"{tmp_path / folder}{location}")
    assert rejects == []
    assert tools["get_levels"].description == "Water levels: by *river*: hourly."
    assert tools["get_levels"].parameters["properties"] == {"river": RIVER["schema"]}


def test_a_broken_file_in_a_folder_does_not_stop_the_others(collect, save, spec, tmp_path):
    save('{"openapi": ', "a.json")
    save(spec(), "b.json")
    tools, rejects = collect(tmp_path)
    assert (list(tools), [reject.id for reject in rejects]) == (["op"], ["a.json"])


@pytest.mark.parametrize(
    "way", ["../outside.json", "%2e%2e/outside.json", "link.json", "{path}", "file://{path}"]
)
def test_a_reference_reads_no_file_outside_the_folder(collect, save, spec, way):
    outside = save(RIVER, "outside.json")
    file = save(spec(parameters=[{"$ref": way.format(path=outside)}]), "specs/api.json")
    (file.parent / "link.json").symlink_to(outside)
    tools, (reject,) = collect(file)
    assert tools == {}
    assert "outside the source's folder" in reject.detail


def test_a_spec_on_the_web_reads_no_file(collect, save, serve, spec):
    site = serve({"/api.json": spec(parameters=[{"$ref": save(RIVER).as_uri()}])})
    tools, (reject,) = collect(f"{site.url}/api.json")
    assert tools == {}
    assert "outside the source's folder" in reject.detail


def test_references_on_the_web_are_fetched_once_and_with_the_sources_key(collect, serve, spec, monkeypatch):
    monkeypatch.setenv("SPEC_TOKEN", "open-sesame")
    operation = {"get": {"parameters": [{"$ref": "parts.json#/river"}]}}
    site = serve(
        {"/v1/api.json": spec({"/a": operation, "/b": operation}), "/v1/parts.json": {"river": RIVER}}
    )
    tools, _ = collect(f"{site.url}/v1/api.json", auth=Auth(type="bearer", token_env="SPEC_TOKEN"))
    assert [list(tool.parameters["properties"]) for tool in tools.values()] == [["river"], ["river"]]
    assert [(path, headers["Authorization"]) for path, headers in site.requests] == [
        ("/v1/api.json", "Bearer open-sesame"),
        ("/v1/parts.json", "Bearer open-sesame"),
    ]


def test_a_reference_reaches_no_local_server_that_the_user_did_not_name(collect, save, serve, spec):
    site = serve({"/river.json": RIVER})
    tools, (reject,) = collect(save(spec(parameters=[{"$ref": f"{site.url}/river.json"}])))
    assert (tools, reject.reason, site.requests) == ({}, Reason.BROKEN_OPERATION, [])


def test_the_same_reference_in_two_files_means_two_things(collect, save, spec):
    schema = {"type": "array", "items": {"$ref": "#/x-item"}}
    for kind in ("string", "integer"):
        save({"get": {"parameters": [RIVER | {"schema": schema}]}, "x-item": {"type": kind}}, f"{kind}.json")
    tools, _ = collect(save(spec({"/a": {"$ref": "string.json"}, "/b": {"$ref": "integer.json"}})))
    kinds = [tool.parameters["properties"]["river"]["items"]["type"] for tool in tools.values()]
    assert kinds == ["string", "integer"]


@pytest.mark.parametrize("item", [b"[],", b"[]", b"[]\n", b"- []\n"])
def test_millions_of_tiny_values_are_refused_unread(collect, save, item):
    _, [reject] = collect(save(item * (60_000_000 // len(item)), "spec.json"))
    assert "more than 4,000,000 values" in reject.detail
