"""A parcel depot with state, which keeps a log of every request."""

import json
import secrets

from harness import Loopback

PARCELS = 24
ROUTES = {
    "list_parcels": ("get", "/parcels"),
    "get_parcel": ("get", "/parcels/{parcel_id}"),
    "search_parcels": ("post", "/search"),
    "send_parcel": ("post", "/parcels/{parcel_id}/send"),
    "insure_parcel": ("post", "/parcels/{parcel_id}/insure"),
    "restore": ("post", "/admin/reset"),
}
WRITES = ["send_parcel", "insure_parcel"]
RESET = {"reset": "POST /admin/reset", "state": "GET /admin/state"}
POLICY = "You work at the depot's desk.\nNever send a parcel twice."


class Depot(Loopback):
    def __init__(self):
        super().__init__()
        self.fault, self.reset_status, self.has_random_ids = self._respond, 204, False
        self.parcels = self.seeded()

    @staticmethod
    def seeded():
        return {
            f"P-{100 + at}": {"parcel_id": f"P-{100 + at}", "is_sent": at % 3 == 0, "policies": []}
            for at in range(PARCELS)
        }

    @property
    def writes(self):
        return [
            request["path"] for request in self.requests if request["path"].endswith(("/send", "/insure"))
        ]

    @property
    def resets(self):
        return sum(request["path"] == "/admin/reset" for request in self.requests)

    def _respond(self, request):
        with self.lock:
            status, body = self._route(*request["path"].split("/")[1:])
            return status, json.dumps(body).encode() if body else b"", {}

    def _route(self, *parts):
        parcel = self.parcels.get(parts[1]) if parts[1:] else None
        match parts:
            case ["admin", "reset"]:
                self.parcels = self.seeded() if self.reset_status == 204 else self.parcels
                return self.reset_status, None
            case ["admin", "state"]:
                return 200, self.parcels
            case ["parcels" | "search"]:
                return 200, [{"parcel_id": name} for name in self.parcels]
            case ["parcels", _] if parcel:
                return 200, parcel
            case ["parcels", _, "send"] if parcel and parcel["is_sent"]:
                return 409, {"message": "already sent"}
            case ["parcels", _, "send"] if parcel:
                parcel["is_sent"] = True
                return 204, None
            case ["parcels", _, "insure"] if parcel:
                number = secrets.token_hex(6) if self.has_random_ids else f"policy-{len(parcel['policies'])}"
                parcel["policies"].append(number)
                return 201, {"policy_id": number}
            case ["policies", number] if any(number in one["policies"] for one in self.parcels.values()):
                return 200, {"policy_id": number, "link": f"/policies/{number}"}
        return 404, {"message": "no such thing"}

    def write_spec(self, path, **settings):
        slot = {"name": "parcel_id", "in": "path", "required": True, "schema": {"type": "string"}}
        paths = {
            route: {
                method: {
                    "operationId": name,
                    "summary": name.replace("_", " "),
                    "parameters": [slot] * ("{" in route),
                }
            }
            for name, (method, route) in ROUTES.items()
        }
        info = {"title": "depot", "version": "1", "x-country": "global", "x-category": "shopping"}
        path.write_text(json.dumps({"openapi": "3.0.3", "info": info, "paths": paths}))
        usual = {
            "location": str(path),
            "name": "depot",
            "base_url": self.url,
            "allow": WRITES,
            "reads": ["POST /search"],
        }
        return usual | settings


def assert_own_world(row):
    """Each result is what the seeded depot gives after this row's own writes."""
    results = {
        message["tool_call_id"]: json.loads(message["content"])
        for message in row["messages"]
        if message["role"] == "tool"
    }
    parcels = Depot.seeded()
    for call in row["calls"]:
        parcel, result = parcels.get(call["arguments"].get("parcel_id")), results[call["id"]]
        if call["name"] == "get_parcel" and parcel:
            assert result == parcel
        elif call["name"] == "send_parcel":
            assert result["status"] == (409 if parcel["is_sent"] else 204)
            parcel["is_sent"] = True
        elif call["name"] == "insure_parcel":
            assert result == {"policy_id": f"policy-{len(parcel['policies'])}"}
            parcel["policies"].append(result["policy_id"])
