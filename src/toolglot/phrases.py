"""Lists of names, as messages give them."""

from collections.abc import Iterable

from toolglot.canonical import well_formed

_MOST_NAMED = 10


def join_names(names: Iterable[object]) -> str:
    listed = list(names)
    more = f" and {len(listed) - _MOST_NAMED} more" if len(listed) > _MOST_NAMED else ""
    return well_formed(", ".join(map(str, listed[:_MOST_NAMED]))) + more
