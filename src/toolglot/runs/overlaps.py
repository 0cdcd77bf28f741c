"""Candidates that are nearly an earlier query of their cell, or one of a benchmark."""

import threading
from collections import defaultdict
from collections.abc import Iterable

from toolglot.checks.duplicates import DuplicateIndex
from toolglot.conversation import user_texts
from toolglot.records import Reason, Rejected
from toolglot.rows import Candidate
from toolglot.runs.job import Job
from toolglot.runs.shards import KEPT
from toolglot.snapshots.snapshot import load_snapshot
from toolglot.storage.parquet import read_records

Overlaps = dict[str, Rejected]  # by the candidate's id


class OverlapFinder:
    """Remembers each cell's candidates, kept or not, so that no later verdict matters."""

    def __init__(self, job: Job) -> None:
        self._workspace, self._reviews, self._benchmarks = job.workspace, job.reviews, DuplicateIndex()
        for snapshot in (load_snapshot(name, job.root) for name in job.recipe.score.keep_away_from):
            for row in snapshot.rows(columns=["id", "query", "messages"]):
                # An imported dialogue's query is all that its user says, and a candidate's only the first turn.
                for text in dict.fromkeys([row["query"], *user_texts(row["messages"])[:1]]):
                    self._benchmarks.add(f"{row['id']} of {snapshot.manifest.name}", text)
        self._seen: defaultdict[tuple[str, str], DuplicateIndex] = defaultdict(DuplicateIndex)
        self._found: dict[str, Overlaps] = {}
        self._lock = threading.Lock()

    def in_last(self, folders: list[str]) -> Overlaps:
        """`folders` are a cell's shards of `generate`, in plan order from its first."""
        with self._lock:
            for folder in (folder for folder in folders if folder not in self._found):
                self._found[folder] = self.among(
                    read_records(self._workspace.root / folder / KEPT, Candidate)
                )
            return self._found[folders[-1]]

    def among(self, candidates: Iterable[Candidate]) -> Overlaps:
        overlaps: Overlaps = {}
        for written in candidates:
            candidate = written.with_query(self._reviews.corrected(written.id, written.query))
            if earlier := self._seen[candidate.language, candidate.shape].add(candidate.id, candidate.spoken):
                overlaps[candidate.id] = Rejected(Reason.DUPLICATE, f"it is nearly the query of {earlier}")
            elif known := self._benchmarks.find(candidate.query):
                overlaps[candidate.id] = Rejected(Reason.NEAR_BENCHMARK, f"it is nearly the query of {known}")
        return overlaps
