"""OpenAPI 3.0 to 3.2, and Swagger 2."""

from functools import cached_property, partial
from pathlib import PurePosixPath
from urllib.parse import urlsplit

from pydantic import ValidationError

from toolglot.arguments import arguments_fault
from toolglot.canonical import Json, JsonObject
from toolglot.lenient_json import (
    LONGEST_APP_DESCRIPTION,
    LONGEST_DESCRIPTION,
    listed,
    mapping,
    mappings,
    prose,
    text,
    texts,
    with_types,
)
from toolglot.operations import KeyPlace, Operation
from toolglot.recipes.apis import is_url
from toolglot.records import Rejected
from toolglot.sources.documents import Document, Found, SourceContext, broken
from toolglot.sources.labels import category_named, country_named
from toolglot.sources.locations import absolute
from toolglot.sources.names import tool_name
from toolglot.sources.openapi_inputs import inputs_of, is_json
from toolglot.sources.references import References
from toolglot.sources.schemas import response_schema
from toolglot.sources.signatures import SLOT, signature
from toolglot.tools import Example, Tool

METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")


def recognise(document: Document) -> bool:
    spec = mapping(document.value)
    return text(spec.get("openapi") or spec.get("swagger")).startswith(("2", "3"))


async def read(document: Document, context: SourceContext) -> Found:
    spec = _Spec(document, context)
    found: Found = []
    try:
        paths = mapping(await spec.follow(document.value.get("paths")))
    except Rejected as problem:
        return [document.reject("paths", problem)]
    for path, written in paths.items():
        if path.startswith("x-"):
            continue
        try:
            item = mapping(await spec.follow(written))
        except Rejected as problem:
            found.append(document.reject(path, problem))
            continue
        others = mapping(item.get("additionalOperations"))
        methods, item = [*(key for key in item if key.lower() in METHODS), *others], item | others
        for method in methods:
            try:
                found.append(await spec.references.attempt(partial(spec.tool, path, item, method)))
            except Rejected as problem:
                found.append(document.reject(f"{method.upper()} {path}", problem))
    return found


def stated_labels(info: JsonObject) -> JsonObject:
    """What an `info` object says of an app, as fields of its tools."""
    categories = texts(info.get("x-category")) + texts(info.get("x-apisguru-categories"))
    licence = info.get("license")
    if isinstance(licence, dict):
        licence = licence.get("identifier") or licence.get("name") or licence.get("url")
    return {
        "country": country_named(text(info.get("x-country"))),
        "category": category_named(" ".join(categories)),
        "licence": prose(licence, 200) or None,
        "terms": prose(info.get("termsOfService"), 400) or None,
    }


class _Spec:
    def __init__(self, document: Document, context: SourceContext) -> None:
        self.references = References(document.value, document.address, context)
        self._document = document
        self._source = context.source
        self._spec: JsonObject = document.value

    async def follow(self, node: Json) -> Json:
        return await self.references.attempt(partial(self.references.follow, node))

    def tool(self, path: str, item: JsonObject, method: str) -> Tool:
        operation = self.references.follow(item[method])
        if not isinstance(operation, dict):
            raise broken("the operation is not an object")
        if not (method.isascii() and method.replace("-", "").isalpha()):
            raise broken(f"'{method}' is no HTTP method")
        inputs, body_type = inputs_of(self._spec, item, operation, self.references)
        key_place, secured, key_names = self._security(operation)
        keys = [given for given in inputs if (given.location, given.name.lower()) in key_names]
        response_types, schema = self._responses(operation)
        request = Operation(
            method=method.upper(),
            base_url=self._server(item, operation),
            path=path,
            body_type=body_type,
            response_types=response_types,
            response_schema=schema,
            key_place=key_place,
            secured=secured or any(key.required for key in keys),
        )
        inputs = [given for given in inputs if given not in keys]
        fields = signature(request, inputs, self.references, self._source)
        description = self._description(operation) or self._description(item) or str(request)
        if examples := _own_examples(operation, fields["parameters"]):
            fields["examples"] = examples
        return Tool(
            name=tool_name(text(operation.get("operationId")), method, path),
            description=description,
            tags=texts(operation.get("tags")),
            origin=self._document.place(str(request)),
            checksum=self._document.checksum,
            **fields,
            **self._about_app,
        )

    @cached_property
    def _about_app(self) -> JsonObject:
        info = mapping(self.references.optional(self._spec.get("info")))
        description = self.references.optional(info.get("description"))
        return stated_labels(info) | {
            "app": prose(info.get("title"), 100) or PurePosixPath(self._document.origin).stem,
            "app_description": prose(description, LONGEST_APP_DESCRIPTION),
        }

    def _description(self, node: JsonObject) -> str:
        summary, details = (
            prose(self.references.optional(node.get(key)), LONGEST_DESCRIPTION)
            for key in ("summary", "description")
        )
        if summary.rstrip(".").lower() in details.lower() or not details:
            return details or summary
        stop = "." if summary[-1].isalnum() else ""
        return prose(f"{summary}{stop} {details}", LONGEST_DESCRIPTION)

    def _server(self, item: JsonObject, operation: JsonObject) -> str | None:
        address = self._document.address
        if "swagger" in self._spec:
            schemes = texts(operation.get("schemes") or self._spec.get("schemes"))
            own = urlsplit(address if is_url(address) else "https:")
            scheme = next((scheme for scheme in ("https", "http") if scheme in schemes), own.scheme)
            host = text(self._spec.get("host")).rpartition("://")[2].rstrip("/")
            origin = f"{scheme}://{host}" if host else f"{own.scheme}://{own.netloc}"
            written = [f"{origin}/{text(self._spec.get('basePath')).lstrip('/')}"]
        else:
            servers = operation.get("servers") or item.get("servers") or self._spec.get("servers")
            written = [_filled(server) for server in listed(servers)] or ["/"]
        usable = (url for one in written if (url := absolute(one, address)) and not SLOT.search(url))
        return next((url.partition("#")[0].partition("?")[0].rstrip("/") for url in usable), None)

    def _security(self, operation: JsonObject) -> tuple[KeyPlace | None, bool, set[tuple[str, str]]]:
        """Where the key goes, whether one is demanded, and the parameters that any scheme claims."""
        declared = mapping(self._spec.get("components")).get("securitySchemes")
        schemes = mapping(self.references.optional(declared or self._spec.get("securityDefinitions")))
        places = {}
        for name, written in schemes.items():
            scheme = mapping(self.references.optional(written))
            if scheme.get("in") in ("query", "header", "cookie") and text(scheme.get("name")):
                places[name] = KeyPlace(location=scheme["in"], name=text(scheme["name"]))
        ways = mappings(operation.get("security", self._spec.get("security")))
        asked = [name for way in ways for name in way] or list(places)
        place = next((places[name] for name in asked if name in places), None)
        return place, bool(ways) and all(ways), {(key.location, key.name.lower()) for key in places.values()}

    def _responses(self, operation: JsonObject) -> tuple[list[str], JsonObject | None]:
        responses = mapping(self.references.optional(operation.get("responses")))
        status = min((status for status in responses if status.startswith("2")), default="default")
        response = mapping(self.references.optional(responses.get(status)))
        if "swagger" in self._spec:
            types = texts(operation.get("produces") or self._spec.get("produces"))
            node = response.get("schema")
        else:
            content = mapping(response.get("content"))
            types = list(content)
            node = next((mapping(content[kind]).get("schema") for kind in types if is_json(kind)), None)
        return types, response_schema(node, self.references) if node else None


def _filled(server: Json) -> str:
    if not isinstance(server, dict):
        return text(server)
    url = text(server.get("url"))
    for name, variable in mapping(server.get("variables")).items():
        for value in [*listed(mapping(variable).get("default")), *listed(mapping(variable).get("enum"))][:1]:
            url = url.replace(f"{{{name}}}", text(value))
    return url


def _own_examples(operation: JsonObject, parameters: JsonObject) -> list[Example]:
    try:
        examples = [Example.model_validate(one) for one in listed(operation.get("x-toolglot-examples"))]
    except ValidationError as error:
        first = error.errors()[0]
        raise broken(f"x-toolglot-examples: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    examples = [one.updated(arguments=with_types(parameters, one.arguments)) for one in examples]
    for example in examples:
        if problem := arguments_fault(parameters, example.arguments, "it"):
            raise broken(f"x-toolglot-examples: {problem}")
    return examples
