"""The reviews of a dataset. Each is tied to the content that was seen, and lapses when that changes."""

from pathlib import Path

from pydantic import BaseModel

from toolglot.canonical import digest
from toolglot.conversation import Message
from toolglot.records import Record
from toolglot.storage.files import read_versioned, write_text
from toolglot.storage.workspace import Workspace

FORMAT_VERSION = 1


def query_digest(query: str) -> str:
    return digest(query)[:10]


def content_digest(messages: list[Message]) -> str:
    return digest(messages)[:10]


class Review(Record):
    row: str
    query: str  # the digests of what the reviewer saw
    content: str
    accepted: bool | None = None
    corrected_query: str | None = None
    note: str | None = None

    def would_undo(self, earlier: "Review") -> bool:
        """Whether this accepts what the earlier one rejected or corrected, or corrects it in another way."""
        if self.accepted and earlier.accepted is False:
            return True
        is_other_query = earlier.corrected_query not in (None, self.corrected_query)
        return is_other_query and bool(self.accepted or self.corrected_query)

    def joined(self, later: "Review") -> "Review":
        """Both as one. A rejection and the first correction stand, and every note is kept."""
        verdicts = {self.accepted, later.accepted} - {None}
        notes = (line for note in (self.note, later.note) if note for line in note.splitlines())
        return self.updated(
            accepted=all(verdicts) if verdicts else None,
            corrected_query=self.corrected_query or later.corrected_query,
            note="\n".join(dict.fromkeys(notes)) or None,
        )


class Reviews(BaseModel):
    format: int = FORMAT_VERSION
    by_row: dict[str, list[Review]] = {}

    def add(self, review: Review, *, overrule: bool = False) -> bool:
        """Joins it to any review of the same content. True if it would undo that, which takes `overrule`."""
        known = self.by_row.setdefault(review.row, [])
        for at, earlier in enumerate(known):
            if earlier.content == review.content:
                is_disputed = review.would_undo(earlier)
                known[at] = review if is_disputed and overrule else earlier.joined(review)
                return is_disputed
        known.append(review)
        return False

    def corrected(self, row: str, query: str) -> str:
        """The query after every correction, those of corrections too."""
        for review in self.by_row.get(row, ()):
            if review.corrected_query and review.query == query_digest(query):
                query = review.corrected_query
        return query

    def refusal(self, row: str, messages: list[Message]) -> Review | None:
        refusals = (review for review in self.by_row.get(row, ()) if review.accepted is False)
        return next((review for review in refusals if review.content == content_digest(messages)), None)

    def corrections(self) -> list[list[str]]:
        return sorted([r.row, r.query, r.corrected_query] for r in self.all() if r.corrected_query)

    def refusals(self) -> list[list[str]]:
        return sorted([review.row, review.content] for review in self.all() if review.accepted is False)

    def all(self) -> list[Review]:
        return [review for reviews in self.by_row.values() for review in reviews]


def _path(workspace: Workspace, dataset: str) -> Path:
    return workspace.root / "reviews" / f"{dataset}.json"


def load_reviews(workspace: Workspace, dataset: str) -> Reviews:
    path = _path(workspace, dataset)
    return read_versioned(path, Reviews, FORMAT_VERSION) if path.exists() else Reviews()


def save_reviews(workspace: Workspace, dataset: str, reviews: Reviews) -> None:
    write_text(_path(workspace, dataset), reviews.model_dump_json(indent=1))
