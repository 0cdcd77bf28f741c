"""Relevance, measured and not asked: how close a query is in meaning to its tools' descriptions."""

from toolglot.languages.detection import without_values
from toolglot.models.embeddings import Embeddings
from toolglot.planning.toolbox import Toolbox
from toolglot.pointers import leaves
from toolglot.rows import Candidate


async def similarity(candidate: Candidate, toolbox: Toolbox, embeddings: Embeddings) -> float:
    """The cosine between the query and the description that is farthest from it.

    Values may hide what is asked (a place) or tell it (a unit), so the query counts with and without them.
    """
    values = {leaf for call in candidate.calls for leaf in leaves(call.arguments) if isinstance(leaf, str)}
    queries = await embeddings.of([candidate.query, without_values(candidate.query, values)])
    descriptions = await embeddings.of([toolbox[call.name].description for call in candidate.calls])
    return float((queries @ descriptions.T).max(axis=0).min())
