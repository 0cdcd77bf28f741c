"""APIs that do not exist: the writer proposes domains, and then invents tools for each, as in API-Bank."""

import asyncio

from pydantic import BaseModel

from toolglot.canonical import JsonObject, digest
from toolglot.models.model import Model
from toolglot.recipes.apis import Source
from toolglot.records import Reason, Reject, Rejected
from toolglot.sources.documents import Found
from toolglot.sources.functions import function_tool

_TOOLS_PER_DOMAIN = 4
_DOMAINS_PER_REQUEST = 20
_WRITTEN = ["name", "description", "parameters", "app"]


class _Domains(BaseModel):
    domains: list[str]


class _Functions(BaseModel):
    tools: list[JsonObject]


async def invented(source: Source, writer: Model | None) -> Found:
    try:
        if writer is None:
            raise Rejected(Reason.NO_API_FOUND, "its tools are invented by the writer, in a build")
        domains = await _domains(source, writer)
    except Rejected as rejected:
        return [Reject(id=source.name, reason=rejected.reason, detail=rejected.detail)]
    per_domain = await asyncio.gather(*(_tools(domain, writer) for domain in domains))
    return [item for found in per_domain for item in found]


async def _domains(source: Source, writer: Model) -> list[str]:
    """In batches of one size, so that asking for more keeps those that there are."""
    if isinstance(source.domains, list):
        return source.domains
    domains: dict[str, str] = {}
    while len(domains) < source.domains:
        facts = {"domains_wanted": _DOMAINS_PER_REQUEST, "taken": list(domains.values())}
        proposed = await writer.ask_json("collect/propose_domains", {"facts": facts}, _Domains)
        new = {name.casefold(): name for domain in proposed.domains if (name := domain.strip()[:80])}
        if not new.keys() - domains.keys():
            break
        domains |= new
    return list(domains.values())[: source.domains]


async def _tools(domain: str, writer: Model) -> Found:
    facts = {"domain": domain, "tools_wanted": _TOOLS_PER_DOMAIN}
    try:
        written = await writer.ask_json("collect/invent_tools", {"facts": facts}, _Functions)
    except Rejected as rejected:
        return [Reject(id=domain, reason=rejected.reason, detail=rejected.detail)]
    found: Found = []
    for number, function in enumerate(written.tools[:_TOOLS_PER_DOMAIN], 1):
        provenance = {"origin": f"{domain}#{number}", "checksum": digest(function), "model_written": _WRITTEN}
        try:
            found.append(function_tool(function, domain).updated(**provenance))
        except Rejected as rejected:
            found.append(Reject(id=f"{domain}#{number}", reason=rejected.reason, detail=rejected.detail))
    return found
