"""The time and memory that `collect` takes. The target is 50,000 operations in a minute and under 1 GB.

python benchmarks/collect.py [--operations 50000] [--per-spec 100]
"""

import argparse
import asyncio
import json
import resource
import tempfile
import time
from pathlib import Path

import yaml

from toolglot.apis.http.web import Web
from toolglot.recipes.apis import Http, Source, ToolChoice
from toolglot.secrets import Secrets
from toolglot.sources.collection import collect_tools


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def as_json(schema):
    return {"content": {"application/json": {"schema": schema}}}


def resource_schema(name):
    own = {
        "name": {"type": "string", "description": f"What this {name} is called.", "example": "North gate"},
        "state": {"type": "string", "enum": ["planned", "open", "closed"], "default": "open"},
        "capacity": {"type": "integer", "minimum": 0, "nullable": True},
        "address": ref("Address"),
        "parts": {"type": "array", "items": ref(name)},
    }
    return {"allOf": [ref("Stored"), {"type": "object", "required": ["name"], "properties": own}]}


def resource_paths(name):
    """Four operations: list, create, read and replace."""

    def operation(verb, reply, **more):
        return {
            "operationId": f"{verb}{name}",
            "summary": f"{verb.title()} a {name} of the signed-in organisation.",
            "responses": {"200": {"description": "Done", **as_json(reply)}},
            **more,
        }

    search = [
        {"name": "q", "in": "query", "description": "Words to find.", "schema": {"type": "string"}},
        {"name": "limit", "in": "query", "schema": {"type": "integer", "maximum": 100}, "example": 20},
    ]
    key = {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}, "example": "a1"}
    return {
        f"/{name}": {
            "get": operation("list", {"type": "array", "items": ref(name)}, parameters=search),
            "post": operation("create", ref(name), requestBody=as_json(ref(name))),
        },
        f"/{name}/{{id}}": {
            "parameters": [key],
            "get": operation("read", ref(name)),
            "put": operation("replace", ref(name), requestBody=as_json(ref(name))),
        },
    }


def spec(number, operations):
    """Every spec has the same operation ids, so that all but the first must be renamed."""
    names = [f"Site{index}" for index in range(operations // 4)]
    text = {"type": "string"}
    shared = {
        "Stored": {
            "properties": {"id": text | {"readOnly": True}, "updated": text | {"format": "date-time"}}
        },
        "Address": {"properties": dict.fromkeys(["street", "town", "postcode", "country"], text)},
    }
    return {
        "openapi": "3.0.3",
        "info": {"title": f"Service {number}", "version": "1"},
        "servers": [{"url": f"https://service{number}.example.org/v1"}],
        "paths": {path: item for name in names for path, item in resource_paths(name).items()},
        "components": {"schemas": shared | {name: resource_schema(name) for name in names}},
    }


def write_specs(folder, operations, per_spec):
    """Half in JSON and half in YAML."""
    for number in range(max(operations // per_spec, 1)):
        written = json.dumps(spec(number, per_spec))
        if number % 2:
            (folder / f"{number}.yaml").write_text(yaml.dump(json.loads(written), Dumper=yaml.CSafeDumper))
        else:
            (folder / f"{number}.json").write_text(written)


async def collect(folder):
    sources = [Source(location=str(folder), name="specs")]
    web = Web(Http(), sources, Secrets(), sandbox_port=None)
    return await collect_tools(sources, ToolChoice(), web, writer=None)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--operations", type=int, default=50_000)
    parser.add_argument("--per-spec", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_specs(Path(folder), options.operations, options.per_spec)
        start = time.perf_counter()
        tools, rejects = asyncio.run(collect(folder))
        seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{len(tools):,} tools and {len(rejects):,} rejects in {seconds:.1f} s; peak memory {peak:.0f} MB")


if __name__ == "__main__":
    main()
