"""Catalogues of specs in the format of APIs.guru's `list.json`."""

from toolglot.apis.http.responses import Unreachable
from toolglot.canonical import JsonObject
from toolglot.concurrency import map_concurrently
from toolglot.lenient_json import mapping, text
from toolglot.records import Reason, Reject
from toolglot.sources import openapi
from toolglot.sources.documents import Document, Found, SourceContext
from toolglot.sources.labels import with_fallbacks
from toolglot.sources.locations import absolute

_AT_ONCE = 8  # Specs are large, and mostly on one host.


def recognise(document: Document) -> bool:
    return any(_address(_preferred(api)) for api in map(mapping, mapping(document.value).values()))


async def read(document: Document, context: SourceContext) -> Found:
    async def read_api(name: str) -> Found:
        version = _preferred(mapping(document.value[name]))
        problem = "it gives no address of a spec"
        if _address(version) and (url := absolute(_address(version), document.address)):
            try:
                spec = await context.fetch(url)
            except Unreachable as error:
                problem = str(error)
            else:
                if openapi.recognise(spec) and (found := await openapi.read(spec, context)):
                    return with_fallbacks(found, openapi.stated_labels(mapping(version.get("info"))))
                problem = f"{spec.origin}: {spec.problem or 'it holds no OpenAPI operations'}"
        return [Reject(id=document.place(name), reason=Reason.UNREADABLE_SOURCE, detail=problem)]

    return [item for found in await map_concurrently(read_api, document.value, _AT_ONCE) for item in found]


def _preferred(api: JsonObject) -> JsonObject:
    versions = mapping(api.get("versions"))
    return mapping(versions.get(text(api.get("preferred"))) or next(reversed(versions.values()), None))


def _address(version: JsonObject) -> str:
    return text(version.get("swaggerUrl") or version.get("swaggerYamlUrl"))
