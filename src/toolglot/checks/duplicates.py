"""Near-duplicate texts in any script: MinHash proposes earlier texts, and exact overlap decides."""

import unicodedata
import zlib

import regex
from rensa import RMinHash

_THRESHOLD = 0.8  # Jaccard similarity of shingles
_SHINGLE, _DENSE_SHINGLE = 5, 3  # characters; fewer where each is a syllable or a word
_BANDS, _ROWS = 12, 4
# Templated texts crowd into the same buckets. These two bounds keep the work for each text constant,
# which rensa's own index cannot do: it returns whole buckets.
_BUCKET_SIZE = 16
_CANDIDATES = 3

_NOISE = regex.compile(r"[^\p{L}\p{M}\p{N}]+|\p{Default_Ignorable_Code_Point}+")
_DENSE = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
_NUMBER = regex.compile(r"(?:(?<!\w)[-−])?\d+")


class DuplicateIndex:
    """Texts are near-duplicates when most of their shingles and all of their numbers are the same."""

    def __init__(self) -> None:
        self._entries: list[tuple[str, str]] = []  # id and letters
        self._exact: dict[tuple[str, str], str] = {}
        self._buckets: dict[int, tuple[int, ...]] = {}

    def find(self, text: str) -> str | None:
        return self.add(None, text) if self._entries else None

    def add(self, id: str | None, text: str) -> str | None:
        """The id of an earlier near-duplicate. A text with an id is added, duplicate or not."""
        key = _normalised(text)
        if key in self._exact:
            return self._exact[key]  # which stands for this text from now on too
        shingles = _shingles(key[0])
        bands = _bands(shingles, key[1])
        earlier = self._near(shingles, bands)
        if id is None:
            return earlier
        place = (len(self._entries),)
        self._entries.append((id, key[0]))
        self._exact[key] = id
        for band in bands:
            bucket = self._buckets.get(band, ())
            if len(bucket) < _BUCKET_SIZE:
                self._buckets[band] = bucket + place
        return earlier

    def _near(self, shingles: set[str], bands: list[int]) -> str | None:
        # Sharing a small bucket says more than sharing one that a template has filled.
        votes: dict[int, float] = {}
        for bucket in filter(None, map(self._buckets.get, bands)):
            weight = 1 / len(bucket)
            for place in bucket:
                votes[place] = votes.get(place, 0) + weight
        for place in sorted(votes, key=votes.__getitem__, reverse=True)[:_CANDIDATES]:
            id, letters = self._entries[place]
            others = _shingles(letters)
            common = len(shingles & others)
            if common >= _THRESHOLD * (len(shingles) + len(others) - common):
                return id
        return None


def _normalised(text: str) -> tuple[str, str]:
    """The text's letters and digits, and its numbers."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return _NOISE.sub("", folded), " ".join(_NUMBER.findall(folded))


def _shingles(letters: str) -> set[str]:
    size = _DENSE_SHINGLE if _DENSE.search(letters) else _SHINGLE
    # Padded, so that a value at the end of a question counts as much as one in the middle.
    padded = f"{' ' * (size - 1)}{letters}{' ' * (size - 1)}"
    return {padded[at : at + size] for at in range(len(letters) + size - 1)}


def _bands(shingles: set[str], numbers: str) -> list[int]:
    """Keys of buckets. The numbers are part of each, so that texts with other numbers never meet."""
    minhash = RMinHash(_BANDS * _ROWS, 0)
    minhash.update(shingles)
    digest = minhash.digest()
    # Python hashes whole numbers alike in every process, but not strings.
    salt = zlib.crc32(numbers.encode())
    return [hash((salt, band, *digest[band * _ROWS : (band + 1) * _ROWS])) for band in range(_BANDS)]
