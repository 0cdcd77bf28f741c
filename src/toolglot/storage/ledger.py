"""What each run has spent on models, and the budget that stops it."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import BigInteger, Column, Double, Engine, String, Table, select

from toolglot.errors import BudgetReached
from toolglot.recipes.roles import Budget
from toolglot.records import Record
from toolglot.storage.database import metadata, open_store, upsert

FORMAT_VERSION = 1

_spending = Table(
    "spending",
    metadata,
    Column("run", String(64), primary_key=True),
    Column("stage", String(32), primary_key=True),
    Column("role", String(64), primary_key=True),
    Column("requests", BigInteger, nullable=False),
    Column("input_tokens", BigInteger, nullable=False),
    Column("output_tokens", BigInteger, nullable=False),
    Column("cost", Double, nullable=False),
)


class Usage(NamedTuple):
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def plus(self, other: "Usage", times: int = 1) -> "Usage":
        return Usage._make(own + times * more for own, more in zip(self, other, strict=True))


class Spending(Record):
    stage: str
    role: str
    requests: int
    input_tokens: int
    output_tokens: int
    cost: float


def total(spending: Iterable[Spending]) -> Usage:
    usages = [(entry.requests, entry.input_tokens, entry.output_tokens, entry.cost) for entry in spending]
    return Usage(*map(sum, zip(*usages, strict=True)))


class Ledger:
    """Lives in the database, so that one budget holds for every process of a run."""

    def __init__(self, engine: Engine, run: str, budget: Budget) -> None:
        open_store(engine, _spending, FORMAT_VERSION)
        self._engine, self._run = engine, run
        self._limits: dict[str, float] = budget.model_dump(exclude_none=True)
        self._unwritten: defaultdict[tuple[str, str], Usage] = defaultdict(Usage)
        self._lock = threading.Lock()
        insert = upsert(engine, _spending)
        self._add = insert.on_conflict_do_update(
            index_elements=_spending.primary_key,
            set_={name: _spending.c[name] + insert.excluded[name] for name in Usage._fields},
        )

    def add(self, stage: str, role: str, usage: Usage, times: int = 1) -> None:
        with self._lock:
            self._unwritten[stage, role] = self._unwritten[stage, role].plus(usage, times)

    def reserve(self, stage: str, role: str, estimate: Usage) -> None:
        """Book a request before it is sent, unless that would pass the budget."""
        self.add(stage, role, estimate)
        if not self._limits:
            return
        spent = total(self.spending())
        for measure, limit in self._limits.items():
            if getattr(spent, measure) > limit:
                self.add(stage, role, estimate, times=-1)
                raise BudgetReached(f"the run reached its budget ({measure} = {limit:g})")

    def flush(self) -> None:
        with self._lock:
            entries = [
                {"run": self._run, "stage": stage, "role": role, **usage._asdict()}
                for (stage, role), usage in self._unwritten.items()
            ]
            if entries:
                with self._engine.connect() as connection:
                    connection.execute(self._add, entries)
            self._unwritten.clear()

    def spending(self) -> list[Spending]:
        self.flush()
        columns = [_spending.c[name] for name in Spending.model_fields]
        query = select(*columns).where(_spending.c.run == self._run, _spending.c.requests > 0)
        with self._engine.connect() as connection:
            return [Spending(**row) for row in connection.execute(query).mappings()]
