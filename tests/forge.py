"""A small code host whose spec has no examples: nested paths, fat records, and pages told in headers."""

import json

from harness import Loopback

PEOPLE = ["ada", "bo", "cyd"]
REPOS = [(PEOPLE[at % 2], name) for at, name in enumerate(["kiln", "loom", "mill", "oast"])]
PATHS = {
    "list_repos": "/repos",
    "get_repo": "/repos/{owner}/{repo}",
    "list_issues": "/repos/{owner}/{repo}/issues",
    "get_issue": "/repos/{owner}/{repo}/issues/{index}",
    "list_comments": "/repos/{owner}/{repo}/issues/{index}/comments",
    "list_pages": "/repos/{owner}/{repo}/wiki",
    "read_page": "/repos/{owner}/{repo}/page/{handle}",
}
PAGE_SIZE = 6


class Forge(Loopback):
    def __init__(self):
        super().__init__()
        self.issues = dict.fromkeys(REPOS, 9)
        self.fault = self._respond

    def _person(self, login):
        return {"id": 40 + PEOPLE.index(login), "login": login, "avatar_url": f"{self.url}/faces/{login}.png"}

    def _repo(self, at):
        owner, name = REPOS[at]
        return {
            "id": at + 1,
            "owner": self._person(owner),
            "name": name,
            "html_url": f"{self.url}/{owner}/{name}",
        }

    def _issue(self, at, number):
        return {
            "id": 9 * at + number,  # in the first repository, it equals the number
            "number": number,
            "title": f"Fault {number} of the {REPOS[at][1]}",
            "body": f"It went wrong on day {number}. " * 12,
            "state": "closed" if number % 3 == 0 else "open",
            "user": self._person(PEOPLE[number % 3]),
            "html_url": f"{self.url}/{'/'.join(REPOS[at])}/issues/{number}",
            "milestone": None,
        }

    def _respond(self, request):
        _, *parts = request["path"].split("/")[1:]
        if not parts:
            return 200, [self._repo(at) for at in range(len(REPOS))], {}
        if tuple(parts[:2]) not in REPOS:
            return 404, {"message": "no such repository"}, {}
        at, query = REPOS.index(tuple(parts[:2])), request["query"]
        issues = [self._issue(at, number) for number in range(1, self.issues[REPOS[at]] + 1)]
        match parts[2:]:
            case []:
                return 200, self._repo(at), {}
            case ["issues"]:
                chosen = [issue for issue in issues if query.get("state", issue["state"]) == issue["state"]]
                start = PAGE_SIZE * (int(query.get("page", 1)) - 1)
                more = {"Link": '<x>; rel="next"'} if start + PAGE_SIZE < len(chosen) else {}
                return 200, chosen[start : start + PAGE_SIZE], {"X-Total-Count": len(chosen), **more}
            case ["issues", number] if 0 < int(number) <= len(issues):
                return 200, issues[int(number) - 1], {}
            case ["issues", number, "comments"] if 0 < int(number) <= len(issues):
                return 200, [{"id": 500 + int(number), "body": f"Seen in {parts[1]}"}] * (int(number) % 2), {}
            case ["wiki"]:
                return 200, [{"id": 77, "title": "Start here", "slug": f"start-{at}"}], {}
            case ["page", slug] if slug == f"start-{at}":
                return 200, {"text": "Welcome"}, {}
        return 404, {"message": "not found"}, {}

    def write_spec(self, path):
        def operation(name, route):
            slots = [part[1:-1] for part in route.split("/") if "{" in part]
            parameters = [
                {
                    "name": slot,
                    "in": "path",
                    "required": True,
                    "schema": {"type": "integer" if slot == "index" else "string"},
                }
                for slot in slots
            ]
            if name == "list_issues":
                parameters += [
                    {
                        "name": "state",
                        "in": "query",
                        "schema": {"type": "string", "enum": ["open", "closed"]},
                    },
                    {"name": "page", "in": "query", "schema": {"type": "integer"}},
                ]
            return {"operationId": name, "summary": name.replace("_", " "), "parameters": parameters}

        info = {"title": "forge", "version": "1", "x-country": "global", "x-category": "development"}
        paths = {route: {"get": operation(name, route)} for name, route in PATHS.items()}
        path.write_text(json.dumps({"openapi": "3.0.3", "info": info, "paths": paths}))
        return {"location": str(path), "name": "forge", "base_url": self.url}
