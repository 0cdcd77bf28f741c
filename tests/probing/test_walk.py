"""Finding an API's records with no example written."""

import pytest
from apis.loopback import serving, source_at, tool_at
from forge import PATHS, REPOS, Forge
from probing.test_prober import NUMBER, TEXT, Writer
from probing.test_real_servers import collect

from toolglot.recipes.apis import Source


@pytest.fixture
def forge(tmp_path):
    with Forge() as server:
        server.source = Source(**server.write_spec(tmp_path / "forge.json"))
        server.tools = collect(server.source)
        yield server


def links_of(probes):
    return {(name, link.consumer): link for name, probe in probes.items() for link in probe.links}


def test_every_tool_is_reached_from_the_one_list(forge, night):
    probes = night(forge.tools, forge.source)
    assert {name: probe.verdict for name, probe in probes.items()} == dict.fromkeys(PATHS, "alive")
    assert len(forge.requests) <= 8 * len(PATHS)
    assert {(one["owner"], one["repo"]) for one in probes["get_repo"].pool} == set(REPOS)
    issues = {(one["owner"], one["repo"], one["index"]) for one in probes["list_comments"].pool}
    assert issues <= {(*repo, number) for repo in REPOS for number in range(1, 10)}
    assert len(issues) == 4 * 6 + 3 * 3  # the first pages, and three further ones
    # No name ties `handle` to `slug`.
    assert {one["handle"] for one in probes["read_page"].pool} == {f"start-{at}" for at in range(4)}


def test_a_link_carries_its_scope_and_fetches_no_record_twice(forge, night):
    links = links_of(night(forge.tools, forge.source))
    comments = links["list_issues", "list_comments"]
    assert (comments.pointers, comments.carried) == (
        {"index": "/0/number"},
        {"owner": "owner", "repo": "repo"},
    )
    assert ("list_repos", "list_issues") in links
    assert not {("list_issues", "get_issue"), ("list_repos", "get_repo")} & links.keys()


def test_links_are_vetted_once(forge, night):
    class Vetter:
        asked = ()

        async def ask_json(self, template, values, shape, *, source=None):
            self.asked += (consumer := values["facts"]["consumer"]["name"],)
            return shape(keep=[1, 2, 3] if consumer in ("list_comments", "read_page") else [])

    vetter = Vetter()
    nights = [night(forge.tools, forge.source, vetter=vetter) for _ in range(2)]
    assert nights[0].keys() == nights[1].keys() and len(set(vetter.asked)) == len(vetter.asked)
    assert links_of(nights[1]).keys() == {("list_issues", "list_comments"), ("list_pages", "read_page")}


def test_a_new_record_leaves_the_pool_alone_and_at_most_joins_it_when_all_is_recorded_anew(forge, night):
    forge.issues = dict.fromkeys(REPOS, 5)
    before = night(forge.tools, forge.source)["get_issue"].pool
    forge.issues[REPOS[1]] += 1
    assert night(forge.tools, forge.source)["get_issue"].pool == before
    after = night(forge.tools, forge.source, fresh=True)["get_issue"].pool
    assert [one for one in after if one not in before] == [{"owner": "bo", "repo": "loom", "index": 6}]
    assert len(after) == len(before) + 1


def test_a_field_that_brings_another_record_is_given_up(night):
    rooms = [{"number": 3 - at, "id": at + 1, "name": f"Room {at}"} for at in range(3) if at != 1]

    def hotel(request):
        asked = request.path.removeprefix("/rooms").strip("/")
        return next((room for room in rooms if str(room["id"]) == asked), (404, b"")) if asked else rooms

    with serving(hotel) as server:
        tools = [tool_at(server.url, "/rooms"), tool_at(server.url, "/rooms/{number}", number=NUMBER)]
        rooms.append({"number": 9, "id": 5, "name": "Attic"})
        pool = night(tools, source_at(server.url))["rooms_number"].pool
    assert sorted(one["number"] for one in pool) == [1, 3, 5]


def test_a_model_that_must_guess_sees_real_results(night):
    def post(request):
        if request.path == "/notices":
            return [{"text": "Your parcel ZX 41 is on its way"}]
        return {"at": "depot"} if request.query["label"] == "ZX41" else (404, b"")

    writer = Writer([{"label": "ZX41"}])
    with serving(post) as server:
        tools = [tool_at(server.url, "/notices"), tool_at(server.url, "/track", label=TEXT)]
        assert night(tools, source_at(server.url), writer=writer)["track"].verdict == "alive"
    assert writer.asked[0]["results"][0]["result"] == [{"text": "Your parcel ZX 41 is on its way"}]
