"""Making a long result fit a prompt."""

from toolglot.canonical import Json, JsonObject, to_json

CUT = "…"
# With less room than this, a field says nothing, and is better left out.
_LEAST_ROOM = 40


def shorten(result: Json, max_chars: int) -> Json:
    """A result whose JSON is at most this long. What remains keeps its place, and each cut is marked."""
    if _size(result) <= max_chars:
        return result
    shortened: Json = CUT
    if isinstance(result, str):
        shortened = _shorten_text(result, max_chars)
    elif isinstance(result, list):
        shortened = _shorten_list(result, max_chars)
    elif isinstance(result, dict):
        shortened = _shorten_object(result, max_chars)
    return shortened if _size(shortened) <= max_chars else CUT


def _size(value: Json) -> int:
    return len(to_json(value))


def _shorten_text(text: str, max_chars: int) -> str:
    kept = text[: max(max_chars, 0)]
    while kept and (excess := _size(kept + CUT) - max_chars) > 0:
        kept = kept[: -max(excess // 6, 1)]  # JSON spends up to six characters on one
    return kept + CUT


def _shorten_list(items: list[Json], max_chars: int) -> list[Json]:
    room = max_chars - _size([f"{CUT} {len(items)} more"])
    kept = []
    for item in items:
        room -= _size(item) + 2
        if room < 0:
            break
        kept.append(item)
    if not kept and items:
        kept = [shorten(items[0], room + _size(items[0]))]
    return [*kept, f"{CUT} {len(items) - len(kept)} more"] if len(kept) < len(items) else kept


def _shorten_object(fields: JsonObject, max_chars: int) -> JsonObject:
    room = max_chars - _size({CUT: f"{len(fields)} more"})
    sizes: dict[str, int] = {}
    least = 0
    for name, item in fields.items():
        size, overhead = _size(item), _size(name) + 4
        least += min(size, _LEAST_ROOM)
        if least + overhead > room and sizes:
            break
        room -= overhead
        sizes[name] = size
    # Small fields stay whole, and the large ones share what is left.
    kept = {}
    for done, name in enumerate(sorted(sizes, key=sizes.__getitem__)):
        kept[name] = shorten(fields[name], room // (len(sizes) - done))
        room -= _size(kept[name])
    left_out = {CUT: f"{len(fields) - len(kept)} more"} if len(kept) < len(fields) else {}
    return {name: kept[name] for name in sizes} | left_out
