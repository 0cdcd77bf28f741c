"""The sandbox, httpbin, the third-party corpus, and the two recipes over local copies of what they name."""

import csv
import json
import re
from collections import Counter
from pathlib import Path

import httpbin
import pytest
from fastapi.testclient import TestClient
from jsonschema import Draft202012Validator

from toolglot.apis.http.requests import build_request
from toolglot.recipes.loading import load_recipe
from toolglot.records import Reason
from toolglot.sandbox import APPS
from toolglot.sandbox.server import create_app
from toolglot.sources.api_lists import listed_apis
from toolglot.sources.documents import open_file
from toolglot.sources.schemas import MAX_PARAMETERS_SIZE
from toolglot.tools import SANDBOX_ORIGIN

RECIPES = Path(__file__).parent.parent.parent / "data" / "recipes"


def assert_valid(tools):
    for tool in tools.values():
        assert re.fullmatch(r"[A-Za-z0-9_-]{1,64}", tool.name)
        assert all(re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", name) for name in tool.parameters["properties"])
        for example in tool.examples:
            Draft202012Validator(tool.parameters).validate(example.arguments)
    for written in {json.dumps(tool.parameters, ensure_ascii=False) for tool in tools.values()}:
        assert len(written) <= MAX_PARAMETERS_SIZE and '"$ref"' not in written
        Draft202012Validator.check_schema(json.loads(written))


def test_the_sandbox_is_collected_like_any_other_source(collect, serve):
    client = TestClient(create_app())
    site = serve({f"/{slug}/openapi.json": client.get(f"/{slug}/openapi.json").text for slug in APPS})

    async def port():
        return site.server_port

    tools, rejects = collect("sandbox", sandbox_port=port)
    assert (rejects, len({tool.app for tool in tools.values()})) == ([], len(APPS))
    assert_valid(tools)
    for tool in tools.values():
        assert tool.country and tool.category and (tool.examples or tool.origin.startswith("library"))
        assert tool.operation.base_url == f"{SANDBOX_ORIGIN}/{tool.origin.partition('/')[0]}"


def test_every_operation_of_httpbin(collect, save):
    document = httpbin.app.test_client().get("/spec.json").json
    tools, rejects = collect(save(document), base_url="http://127.0.0.1:9")
    assert (len(tools), rejects) == (78, [])
    assert_valid(tools)
    assert tools["get_bytes_n"].parameters["properties"]["n"] == {"type": "integer"}
    assert build_request(tools["get_anything_anything"], {"anything": "a"}).url.path == "/anything/a"


def test_every_operation_of_the_corpus(collect, corpus):
    counted = {
        one["file"]: one["operations"] for one in json.loads((corpus / "openapi-counts.json").read_text())
    }
    tools, rejects = collect(*(corpus / "openapi" / file for file in counted))
    assert_valid(tools)
    # One API is there twice, bundled and in several files.
    assert [(reject.reason, reject.id.partition("#")[0]) for reject in rejects] == [
        (Reason.SAME_TOOL, "openapi.yaml")
    ] * 11
    assert len(tools) + len(rejects) == sum(counted.values()) == 1579
    assert not any(
        {"key", "token"} & set(t.parameters["properties"]) for t in tools.values() if t.app == "Slack"
    )


@pytest.mark.parametrize(
    ("file", "kept", "rejected"),
    [
        ("postman/adyen-binlookup-v54.json", 2, {}),
        ("postman/wise-all-endpoints.json", 53, {Reason.BROKEN_OPERATION: 3}),
    ],
)
def test_postman_files(collect, corpus, file, kept, rejected):
    tools, rejects = collect(corpus / file)
    assert (len(tools), Counter(reject.reason for reject in rejects)) == (kept, rejected)
    assert_valid(tools)


@pytest.mark.parametrize("name", ["G1_query.json", "stable.G1_instruction.json"])
def test_toolbench_files(collect, corpus, name):
    file = corpus / "toolbench" / name
    apis = {
        (api["tool_name"], api["api_name"]) for one in json.loads(file.read_text()) for api in one["api_list"]
    }
    tools, rejects = collect(file)
    assert {reject.reason for reject in rejects} <= {Reason.SAME_TOOL}
    assert len(tools) + len(rejects) == len(apis)
    assert_valid(tools)


@pytest.fixture
def local_copy(corpus, serve):
    """A recipe, and its sources with each address turned to a loopback copy of the file."""

    def load(name):
        with (corpus / "SOURCES.tsv").open() as table:
            rows = list(csv.DictReader(table, delimiter="\t"))
        files = {f"/{row['github_repository']}/{row['commit']}/{row['path']}": row["file"] for row in rows}
        recipe, site = load_recipe(RECIPES / name), serve({})
        sources = []
        for source in recipe.sources:
            path = source.location.removeprefix("https://raw.githubusercontent.com")
            site.pages[path] = (corpus / files[path]).read_text()
            sources.append(source.model_copy(update={"location": site.url + path}))
        return recipe, sources

    return load


def test_the_public_recipe(collect, local_copy):
    recipe, sources = local_copy("public.toml")
    tools, rejects = collect(*sources, choice=recipe.tools)
    assert {reject.reason for reject in rejects} <= {Reason.FILTERED}
    assert len({tool.source for tool in tools.values()}) == len(sources) >= 15
    assert len({tool.country for tool in tools.values()} - {"global"}) >= 10
    assert all(
        t.operation.base_url.startswith("https://") and not t.operation.secured for t in tools.values()
    )


def test_the_itc_recipe_looks_for_every_listed_api(collect, local_copy):
    recipe, sources = local_copy("itc.toml")
    assert (len(recipe.languages), len(recipe.judges)) == (29, 2)
    assert (recipe.probe.calls, recipe.probe.rounds, recipe.probe.hours_apart) == (3, 2, 48)
    _, rejects = collect(*sources, choice=recipe.tools)
    assert Counter(reject.id.partition("/")[0] for reject in rejects) == {
        "public-apis": 1706,
        "marcelscruz": 1690,
        "yybmion": 270,
        "farizdotid": 151,
        "MobiDataLab": 34,
    }


def test_a_list_in_another_language(corpus):
    folder = corpus / "lists"
    entries = list(listed_apis(open_file(folder / "indonesia.README.md", folder)))
    assert entries[0].category == "Agama Islam"
    assert entries[3].link.endswith("/dua-dhikr")
    assert entries[3].description.startswith("RESTful API")
