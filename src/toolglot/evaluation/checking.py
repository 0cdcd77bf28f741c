"""Any conversations, put through the checks and the judges that a build's go through."""

import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

from referencing.exceptions import Unresolvable

from toolglot.canonical import digest, to_json
from toolglot.checks.conversations import Conversation, check_conversation
from toolglot.checks.duplicates import DuplicateIndex
from toolglot.concurrency import BackgroundLoop, all_finished
from toolglot.conversation import calls_in, user_texts
from toolglot.errors import UsageError
from toolglot.importers.conversations import read_conversation
from toolglot.importers.files import record_in, record_texts
from toolglot.lenient_json import text
from toolglot.models.clients import Models
from toolglot.models.model import Model
from toolglot.models.openai_client import check_reachable, key_of
from toolglot.prompts import Prompts
from toolglot.recipes.recipe import Recipe
from toolglot.records import Reason, Record, Rejected
from toolglot.roles.judge import settle
from toolglot.secrets import Secrets
from toolglot.snapshots.snapshot import load_snapshot
from toolglot.storage.cache import Cache
from toolglot.storage.database import database_of
from toolglot.storage.ledger import Ledger
from toolglot.storage.workspace import Workspace

_AT_ONCE = 500


class Checked(Record):
    id: str
    kept: bool = True
    reason: Reason | None = None
    detail: str | None = None
    doubts: list[str] = []

    def rejected(self, reason: Reason, detail: str) -> "Checked":
        return self.updated(kept=False, reason=reason, detail=detail)


def check_all(
    given: str, recipe: Recipe | None, workspace: Workspace, language: str | None = None
) -> Iterator[Checked]:
    """One outcome for each conversation of a file or a snapshot, in order."""
    if Path(given).is_file():
        records = ((f"line {place.line}", written) for place, written in record_texts(Path(given)))
    elif given.lower().endswith((".json", ".jsonl")):
        raise UsageError(f"{given} does not exist")
    else:
        records = ((f"row {row['id']}", to_json(row)) for row in load_snapshot(given, workspace.root).rows())
    with _judges_of(recipe, workspace) as (judges, loop):
        checker = _Checker(language, judges, doubts_reject=bool(recipe and not judges))
        while piece := list(islice(records, _AT_ONCE)):
            yield from loop.run(all_finished(checker.check(*record) for record in piece))


@contextmanager
def _judges_of(recipe: Recipe | None, workspace: Workspace) -> Iterator[tuple[list[Model], BackgroundLoop]]:
    if not (recipe and recipe.score.filter):
        with BackgroundLoop() as loop:
            yield [], loop
        return
    for name, role in recipe.judge_roles.items():
        key_of(name, role)
        check_reachable(name, role)
    with (
        database_of(workspace, recipe.database_url_env) as database,
        closing(Cache(database)) as cache,
        BackgroundLoop() as loop,
    ):
        ledger = Ledger(database, f"check-{secrets.token_hex(8)}", recipe.budget)
        models = Models(recipe.judge_roles, database, cache, ledger, Secrets(), Prompts(recipe.prompts), {})
        loop.closers.push_async_callback(models.aclose)
        yield [models.get(name, "answer") for name in recipe.judge_roles], loop


class _Checker:
    def __init__(self, language: str | None, judges: list[Model], *, doubts_reject: bool) -> None:
        self._language, self._judges, self._doubts_reject = language, judges, doubts_reject
        self._conversations: dict[str, str] = {}  # ids, by digest
        self._queries = DuplicateIndex()

    async def check(self, place: str, written: str) -> Checked:
        """Nothing is awaited before the judges, so an earlier conversation is always met first."""
        checked = Checked(id=place)
        try:
            record = record_in(written)
            checked = Checked(id=text(record.get("id")) or place)
            conversation = read_conversation(record, self._language)
            doubts = check_conversation(conversation)
            checked = checked.updated(doubts=doubts + self._likeness(checked.id, conversation))
            if self._judges or self._doubts_reject:
                source = text(record.get("source")) or None
                await settle(self._judges, conversation, doubts, source, with_other_tools=True)
        except Rejected as rejected:
            is_bad_line = rejected.reason is Reason.UNREADABLE_SOURCE
            return checked.rejected(
                rejected.reason, f"{place}: {rejected}" if is_bad_line else rejected.detail
            )
        except (Unresolvable, RecursionError):
            return checked.rejected(
                Reason.UNREADABLE_SOURCE, f"{place}: a schema's $ref leads nowhere, or in a circle"
            )
        return checked

    def _likeness(self, name: str, conversation: Conversation) -> list[str]:
        """Only a whole copy is rejected: of two answers to one query, the later may be the right one."""
        turns = [
            [" ".join(m["content"].casefold().split()), [call["function"] for call in calls_in(m)]]
            for m in conversation.messages
        ]
        if (key := digest(turns)) in self._conversations:
            raise Rejected(Reason.DUPLICATE, f"it is the conversation of {self._conversations[key]}")
        self._conversations[key] = name
        earlier = self._queries.add(name, "\n".join(user_texts(conversation.messages)))
        return [f"its query is nearly that of {earlier}"] if earlier else []
