"""The parameters and body of an OpenAPI 3 or Swagger 2 operation."""

from dataclasses import replace

from toolglot.canonical import Json, JsonObject
from toolglot.lenient_json import flag, listed, mapping, text, texts
from toolglot.sources.alternatives import with_subtypes
from toolglot.sources.documents import broken
from toolglot.sources.keywords import documented
from toolglot.sources.references import References
from toolglot.sources.signatures import Input

FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
_LOCATIONS = {name: name for name in ("path", "query", "header", "cookie", "body")} | {"formdata": "field"}
_COLLECTION_STYLES = {"ssv": "spaceDelimited", "pipes": "pipeDelimited", "tsv": "tabDelimited"}


def is_json(media_type: str) -> bool:
    return media_type.partition(";")[0].strip().lower().endswith(("/json", "+json", "/*"))


def inputs_of(
    spec: JsonObject, item: JsonObject, operation: JsonObject, references: References
) -> tuple[list[Input], str | None]:
    """The inputs, with those of the operation after those of its path, and the media type of the body."""
    written = [*listed(item.get("parameters")), *listed(operation.get("parameters"))]
    nodes = [node for one in written for node in _one_by_one(mapping(references.follow(one)), references)]
    inputs = [_parameter(node, spec, references) for node in nodes]
    if body := mapping(references.follow(operation.get("requestBody"))):
        content = mapping(body.get("content"))
        if not content:
            return inputs, None
        media_type = _best(list(content))
        media = mapping(references.follow(content[media_type]))
        whole = Input(
            "body",
            "body",
            with_subtypes(media.get("schema"), spec, references),
            flag(body.get("required")),
            text(references.optional(body.get("description"))),
            _examples(media, references),
            encoding=mapping(media.get("encoding")),
        )
        return [*inputs, _sendable(whole, media_type)], _concrete(media_type)
    consumes = texts(operation.get("consumes") or spec.get("consumes"))
    if any(given.location == "field" for given in inputs):
        uploads = any(mapping(given.schema).get("type") == "file" for given in inputs)
        multipart = uploads or (MULTIPART in consumes and FORM not in consumes)
        return [given for given in inputs if given.location != "body"], MULTIPART if multipart else FORM
    media_type = _best(consumes or ["application/json"])
    inputs = [_sendable(given, media_type) if given.location == "body" else given for given in inputs]
    return inputs, _concrete(media_type)


def _one_by_one(node: JsonObject, references: References) -> list[JsonObject]:
    """The parameter itself, or one for each field of an object that stands for the whole query string."""
    if node.get("in") != "querystring":
        return [node]
    media = mapping(references.follow(mapping(node.get("content")).get(FORM)))
    schema = mapping(references.follow(media.get("schema")))
    if not (fields := mapping(schema.get("properties"))):
        raise broken("its query string is no form with named fields")
    examples = [mapping(one) for one in _examples(node, references) + _examples(media, references)]
    return [
        mapping(mapping(media.get("encoding")).get(name))
        | {"name": name, "in": "query", "schema": field, "required": name in texts(schema.get("required"))}
        | {"examples": [example.get(name) for example in examples]}
        for name, field in fields.items()
    ]


def _parameter(node: JsonObject, spec: JsonObject, references: References) -> Input:
    name, written = text(node.get("name")), text(node.get("in")) or "query"
    location = _LOCATIONS.get(written.lower())
    if not location:
        raise broken(f"the parameter '{name}' is in '{written}', which is no place in a request")
    if not name and location != "body":
        raise broken("a parameter has no name")
    schema, style, explode = node.get("schema"), node.get("style"), node.get("explode")
    examples = _examples(node, references)
    if content := mapping(node.get("content")):
        media_type = _best(list(content))
        media = mapping(content[media_type])
        schema, style = media.get("schema"), "json" if is_json(media_type) else None
        examples += _examples(media, references)
    elif schema is None:  # Swagger 2 has the schema's keywords in the parameter itself.
        schema = {key: value for key, value in node.items() if key not in ("required", "examples")}
    if "swagger" in spec and not style:
        collection = text(node.get("collectionFormat"))
        style, explode = _COLLECTION_STYLES.get(collection), collection == "multi"
    description = text(references.optional(node.get("description")))
    if location == "body":
        name, schema = "body", with_subtypes(schema, spec, references)
    given = Input(name, location, schema, flag(node.get("required")), description, examples, style, explode)
    is_raw = flag(node.get("allowReserved")) or flag(node.get("x-ms-skip-url-encoding"))
    return replace(given, allows_reserved=True) if is_raw else given


def _examples(node: JsonObject, references: References) -> list[Json]:
    if isinstance(named := node.get("examples"), dict):
        node = node | {"examples": {name: references.optional(example) for name, example in named.items()}}
    return [references.optional(example) for example in documented(node)]


def _best(media_types: list[str]) -> str:
    return min(
        media_types, key=lambda kind: (not is_json(kind), FORM not in kind, "*" in kind, "form" not in kind)
    )


def _concrete(media_type: str) -> str:
    if "*" not in media_type:
        return media_type
    return "application/json" if is_json(media_type) else "application/octet-stream"


def _sendable(body: Input, media_type: str) -> Input:
    """A body that is neither JSON nor a form, such as XML, is given as text."""
    if is_json(media_type) or media_type.startswith((FORM, MULTIPART)):
        return body
    return replace(body, schema="string", description=body.description or f"The body, as {media_type}.")
