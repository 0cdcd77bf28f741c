"""Offering the fields of an object's alternatives and subtypes as options of the object itself."""

from collections.abc import Iterator

from toolglot.canonical import Json, JsonObject
from toolglot.lenient_json import listed, mapping, mappings, text
from toolglot.sources.keywords import distinct, documented
from toolglot.sources.references import References

_CHOICES = ("oneOf", "anyOf")


def without_alternatives(schema: JsonObject, references: References) -> JsonObject:
    """For a function's parameters, where providers accept only a plain object."""
    sure = list(_parts(schema, ("allOf",), references, set()))
    if not any(key in part for part in sure for key in (*_CHOICES, "then", "else")):
        return schema
    plain = [{key: part[key] for key in ("properties", "required") if key in part} for part in sure]
    return {"allOf": [*plain, _options(schema, sure, references)], "examples": documented(schema)}


def with_subtypes(schema: Json, spec: JsonObject, references: References) -> Json:
    """For a body that names only the base type, whose `discriminator` tells which other fields it takes."""
    base = mapping(references.optional(schema))
    if not base.get("discriminator") or any(key in base for key in _CHOICES):
        return schema
    named = mapping(mapping(spec.get("components")).get("schemas") or spec.get("definitions"))
    subtypes = [
        named.get(text(target), {"$ref": text(target)})
        for target in mapping(mapping(base["discriminator"]).get("mapping")).values()
    ]
    reference = mapping(schema).get("$ref")
    subtypes += [
        other
        for other in named.values()
        if reference and any(part.get("$ref") == reference for part in mappings(mapping(other).get("allOf")))
    ]
    sure = list(_parts(base, ("allOf",), references, set()))
    options = _options({"anyOf": subtypes}, sure, references)
    return {"allOf": [schema, options]} if options["properties"] else schema


def _options(schema: JsonObject, sure: list[JsonObject], references: References) -> JsonObject:
    """The fields that it may have besides those of the `sure` parts."""
    known = {name for part in sure for name in mapping(part.get("properties"))}
    forms: dict[str, list[Json]] = {}
    for part in _parts(schema, ("allOf", *_CHOICES, "then", "else"), references, set()):
        for name, field in mapping(part.get("properties")).items():
            if name not in known:
                forms[name] = distinct([*forms.get(name, []), field])
    return {
        "properties": {name: all_[0] if len(all_) == 1 else {"anyOf": all_} for name, all_ in forms.items()}
    }


def _parts(node: Json, keys: tuple[str, ...], references: References, seen: set[int]) -> Iterator[JsonObject]:
    """The node, and all that its `$ref` and these keywords lead to."""
    if isinstance(node, dict) and id(node) not in seen:
        seen.add(id(node))
        yield node
        target = [references.optional({"$ref": node["$ref"]})] if "$ref" in node else []
        for part in (*target, *(part for key in keys for part in listed(node.get(key)))):
            yield from _parts(part, keys, references, seen)
