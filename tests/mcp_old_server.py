"""An MCP server of the first protocol version, written without the SDK, whose tools misbehave on request."""

import base64
import json
import os
import subprocess
import sys
import time
from pathlib import Path

READS = ["town", "picture", "refuse", "hang", "crash", "flood", "chatter", "environment", "notes"]
WRITES = ["add_note", "forget"]
SLEEPER = [sys.executable, "-c", "import time; time.sleep(600)"]
notes = ["seeded"]


def definition(name):
    properties = {"town": {"$town name": {"type": "string"}}, "add_note": {"text": {"type": "string"}}}.get(
        name, {}
    )
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {"name": name, "description": f"The {name} tool.", "inputSchema": schema} | (
        {"annotations": {"readOnlyHint": True}} if name in READS else {}
    )


def call(name, arguments):
    match name:
        case "town":
            return {
                "content": [{"type": "text", "text": "see above"}],
                "structuredContent": {"asked": arguments},
            }
        case "picture":
            return {
                "content": [
                    {"type": "image", "mimeType": "image/png", "data": base64.b64encode(bytes(3000)).decode()}
                ]
            }
        case "refuse":
            return {"content": [{"type": "text", "text": "not today"}], "isError": True}
        case "hang":
            time.sleep(600)
        case "crash":
            sys.exit("KeyError: 'boom'")
        case "flood":
            while True:
                sys.stdout.write("x" * 100_000)
        case "chatter":
            print("working...\n{not json\nstill", end="")
            print("warning\n" * 50_000, file=sys.stderr)
        case "add_note":
            notes.append(arguments["text"])
        case "forget":
            del notes[1:]
    return {
        "content": [
            {"type": "text", "text": json.dumps(dict(os.environ) if name == "environment" else notes)}
        ]
    }


def answer(message):
    given = message.get("params") or {}
    match message["method"]:
        case "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "old", "version": "1"}}
            return {"protocolVersion": "2024-11-05", **about}
        case "tools/list":
            start, names = int(given.get("cursor") or 0), READS + WRITES
            more = {"nextCursor": str(start + 4)} if names[start + 4 :] else {}
            return {"tools": list(map(definition, names[start : start + 4])), **more}
        case "tools/call":
            return call(given["name"], given.get("arguments") or {})
    sys.exit("an old server crashes on a request that it does not know")


if __name__ == "__main__":
    with Path("pids").open("a") as pids:
        print(os.getpid(), subprocess.Popen(SLEEPER).pid, file=pids)
    for message in map(json.loads, sys.stdin):
        if "id" in message:
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": answer(message)}), flush=True)
    time.sleep(600)  # it does not take the end of its input for a sign to stop
