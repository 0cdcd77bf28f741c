import asyncio

import pytest
from sqlalchemy.exc import DBAPIError

from toolglot.storage.cache import Cache, CacheEntry
from toolglot.storage.database import open_database


@pytest.fixture
def database(tmp_path):
    database = open_database(f"sqlite:///{tmp_path}/cache.db")
    yield database
    database.dispose()


def together(serve, items):
    async def ask():
        return await asyncio.gather(*map(serve, items), return_exceptions=True)

    return asyncio.run(ask())


def test_callers_that_store_together_agree_on_the_first_value(database):
    cache = Cache(database)
    cache.put("old", "earlier")
    entries = [CacheEntry("new", 1), CacheEntry("old", 2), CacheEntry("new", 3), CacheEntry("other", 4)]
    assert together(cache.store, entries) == [1, "earlier", 1, 4]
    assert together(cache.fetch, ["other", "none", "new", "old", "new"]) == [4, None, 1, "earlier", 1]


def test_a_batch_may_be_larger_than_one_statement(database):
    cache, numbers = Cache(database), list(range(2500))
    together(cache.store, [CacheEntry(str(number), number) for number in numbers])
    assert together(cache.fetch, map(str, numbers)) == numbers


def test_a_failed_statement_fails_each_of_its_callers(database):
    cache = Cache(database)
    with database.connect() as connection:
        connection.exec_driver_sql("DROP TABLE cache")
    outcomes = together(cache.store, [CacheEntry("one", 1), CacheEntry("two", 2)])
    assert [isinstance(outcome, DBAPIError) for outcome in outcomes] == [True, True]


def test_a_reply_is_stored_even_if_its_caller_is_cancelled(database):
    cache = Cache(database)

    async def store():
        cache.store(CacheEntry("paid", 1)).cancel()
        return await cache.store(CacheEntry("next", 2))

    assert (asyncio.run(store()), cache.get("paid")) == (2, 1)
