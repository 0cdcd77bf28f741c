import json

import httpx
import pytest

from toolglot.apis.http.credentials import is_own_host
from toolglot.recipes.apis import Http, Source
from toolglot.records import Reason

LOCAL = Http(private_hosts=["127.0.0.1"])
NAME = {"name": "name", "type": "string", "required": True, "example": "Aare"}
DRAFT = {"name": "get_river", "description": "A river.", "url": "/api/{name}", "parameters": [NAME]}


def table(**links):
    rows = "".join(f"| [{name}]({link}) | About {name} | No |\n" for name, link in links.items())
    return f"# APIs\n\n### Weather\nAPI | Description | Auth\n|:--|:--|:--|\n{rows}"


def test_a_list_with_a_spec_a_page_and_a_dead_link(collect, save, serve, spec, scripted, dead_url):
    described = serve({"/": "<h1>Welcome</h1>", "/openapi.json": spec()})
    documented = serve({})
    documented.pages["/docs"] = f"<script>track()</script><p>GET {documented.url}/api/<b>Aare</b></p>"
    writer = scripted(draft_tools={"tools": [DRAFT | {"url": "http://127.0.0.1/api/{name}"}]})
    listing = save(table(Levels=described.url, Names=f"{documented.url}/docs", Gone=dead_url), "README.md")
    tools, (reject,) = collect(listing, writer=writer, http=LOCAL)

    assert (tools["op"].category, tools["op"].model_written) == ("weather", [])
    draft = tools["get_river"]
    assert (draft.app, draft.operation.url) == ("Names", f"{documented.url}/api/{{name}}")
    assert draft.examples[0].arguments == {"name": "Aare"}
    assert {"operation", "description", "parameters"} <= set(draft.model_written)
    assert (reject.id, reject.reason) == ("README.md#Gone", Reason.NO_API_FOUND)
    assert [facts["page"] for template, facts in writer.asked if template == "draft_tools"] == [
        "GET http://127.0.0.1/api/Aare"
    ]
    assert "127.0.0.1:" not in json.dumps(writer.asked)


@pytest.mark.parametrize(
    ("page", "address"),
    [
        ("<script>SwaggerUIBundle({url: '/static/swagger-v2.json'})</script>", "/static/swagger-v2.json"),
        ('<a href="rivers.openapi.yaml">Spec</a>', "/docs/rivers.openapi.yaml"),
        ("Nothing here", "/docs/v2/swagger.json"),
        (None, "/v3/api-docs"),
    ],
)
def test_a_spec_is_found_near_the_link(collect, save, serve, spec, page, address):
    site = serve({"/docs/v2": page, address: spec()})
    entry = {"API": "Rivers", "Link": f"{site.url}/docs/v2", "Category": "Science & Math"}
    tools, _ = collect(save({"count": 1, "entries": [entry]}), http=LOCAL)
    assert (tools["op"].category, tools["op"].origin) == ("science", f"http://127.0.0.1{address}#GET /levels")


def test_the_link_is_taken_from_its_own_column(collect, save, serve, spec):
    site = serve({"/spec": spec()})
    row = f"| Sungai | [Someone]({site.url}/someone) | [Link]({site.url}/spec) |"
    tools, _ = collect(save(f"| Nama API | Pengembang | Dokumentasi |\n|-|-|-|\n{row}", "a.md"), http=LOCAL)
    assert list(tools) == ["op"]
    assert [path for path, _ in site.requests] == ["/robots.txt", "/spec"]


def test_a_lists_key_is_not_for_the_apis_that_it_links_to(collect, save, serve, spec):
    source = Source(location=str(save(table(Rivers=serve({"/": spec()}).url), "a.md")), name="list")
    tool = collect(source, http=LOCAL)[0]["op"]
    assert not is_own_host(source, httpx.URL(tool.operation.url), tool)


def test_robots_txt_is_obeyed(collect, save, serve, spec):
    site = serve({"/robots.txt": "User-agent: *\nDisallow: /", "/docs": spec()})
    _, (reject,) = collect(save(table(Rivers=f"{site.url}/docs"), "a.md"), http=LOCAL)
    assert "robots.txt" in reject.detail
    assert [path for path, _ in site.requests] == ["/robots.txt"]


def test_a_list_reaches_no_local_server_that_the_user_did_not_name(collect, save, serve, spec):
    site = serve({"/": spec()})
    tools, (reject,) = collect(save(table(Rivers=site.url), "a.md"))
    assert (tools, reject.reason, site.requests) == ({}, Reason.NO_API_FOUND, [])


def test_a_hosts_usual_addresses_are_tried_once(collect, save, serve):
    site = serve({"/a": "A", "/b": "B"})
    _, rejects = collect(save(table(A=f"{site.url}/a", B=f"{site.url}/b"), "a.md"), http=LOCAL)
    assert ["no spec was found" in reject.detail for reject in rejects] == [True, True]
    paths = [path for path, _ in site.requests]
    assert len(paths) == len(set(paths))


@pytest.mark.parametrize(
    ("replies", "cause"),
    [
        ({}, "not JSON"),
        ({"draft_tools": {"tools": []}}, "no operation on the page"),
        (
            {"draft_tools": {"tools": [DRAFT | {"url": "https://elsewhere.example.org/a"}]}},
            "the page does not",
        ),
    ],
)
def test_a_useless_draft_is_a_reject(collect, save, serve, scripted, replies, cause):
    listing = save(table(Rivers=serve({"/": "<![odd[ x ]]><p>Call /api/Aare</p>"}).url), "a.md")
    tools, (reject,) = collect(listing, writer=scripted(**replies), http=LOCAL)
    assert tools == {}
    assert cause in reject.detail
