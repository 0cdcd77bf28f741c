from apis.loopback import serving, source_at, tool_at

from toolglot.tools import Link

KIEL = {"type": "string", "examples": ["Kiel"]}
DEGREES = {"type": "number", "examples": [1.5]}


def world(request):
    if request.path == "/places":
        place = {"town": request.query["q"], "country_code": "DE", "position": {"lat": 54.3, "lon": 10.1}}
        return {"results": [place | {"airport": "none"}]}
    return (404, b"") if request.query.get("airport") == "none" else {"asked": request.target}


def world_tools(url, **others):
    return [
        tool_at(url, "/places", app="atlas", q=KIEL),
        tool_at(url, "/weather", latitude=DEGREES, longitude=DEGREES, days={"default": 2}, **others),
        tool_at(url, "/holidays", country={"type": "string", "examples": ["FR"]}, **others),
        tool_at(url, "/echoed", town=KIEL, **others),
        tool_at(url, "/mistyped", country={"type": "integer", "examples": [49]}, **others),
        tool_at(url, "/refusing", airport={"type": "string", "examples": ["HAM"]}, **others),
    ]


def test_links_are_found_confirmed_and_remembered(night):
    with serving(world) as server:
        tools, source = world_tools(server.url), source_at(server.url)
        links = night(tools, source)["places"].links
        assert "/weather?latitude=54.3&longitude=10.1&days=2" in [seen.target for seen in server.seen]
        server.seen.clear()
        assert night(tools, source)["places"].links == links and len(server.seen) == len(tools)
        assert night(tools[:2], source)["places"].links == links[1:]
    position = {"latitude": "/results/0/position/lat", "longitude": "/results/0/position/lon"}
    assert links == [
        Link(
            consumer="holidays",
            pointers={"country": "/results/0/country_code"},
            arguments={},
            items="/results",
        ),
        Link(consumer="weather", pointers=position, arguments={"days": 2}, items="/results"),
    ]


def test_results_that_took_a_key_stay_in_their_source(night, monkeypatch):
    monkeypatch.setenv("KEY", "planted-key-123")
    with serving(world) as server:
        tools, outside = world_tools(server.url, source="outside"), source_at(server.url, name="outside")
        keyed = source_at(server.url, auth={"type": "bearer", "token_env": "KEY"})
        assert night(tools, keyed, outside)["places"].links == []
        assert not any("54.3" in seen.target for seen in server.seen)
        assert len(night(tools, source_at(server.url), outside)["places"].links) == 2


def test_many_matching_tools_cost_few_calls_and_one_more_changes_few(night):
    with serving(lambda request: {"town": request.path}) as server:
        *tools, new = (tool_at(server.url, f"/{number}", town=KIEL) for number in range(61))
        before = night(tools, source_at(server.url))
        assert len(server.seen) == 60 * (1 + 3)
        after = night([*tools, new], source_at(server.url))
    assert sum(before[tool.name].links != after[tool.name].links for tool in tools) == 3
