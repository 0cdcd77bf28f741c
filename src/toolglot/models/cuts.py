"""Noticing a server that cuts prompts in silence, as Ollama does when its context is full."""

from toolglot.canonical import JsonObject

_MOST_CHARS_A_TOKEN = 8  # no tokenizer packs a request more tightly
_LONGER = 1.25


class PromptCuts:
    """Goes by the server's own token counts."""

    def __init__(self) -> None:
        self._least = self._most = 0
        self._at_most: set[int] = set()  # the lengths of the prompts that got the highest count

    def add(self, completion: JsonObject) -> None:
        if chars := completion.get("prompt_chars"):
            tokens = completion["input_tokens"]
            self._at_most = (self._at_most if tokens <= self._most else set()) | (
                {chars} if tokens >= self._most else set()
            )
            self._least, self._most = min(self._least or tokens, tokens), max(self._most, tokens)

    def is_cut(self, chars: int, tokens: int) -> bool:
        """A server that gives one count for everything tells nothing."""
        if not chars or self._least == self._most or tokens < 0.9 * self._most:
            return False
        is_ceiling = len(self._at_most) > 2 and max(self._at_most) > _LONGER * min(self._at_most)
        return chars > _MOST_CHARS_A_TOKEN * tokens or (is_ceiling and tokens == self._most)

    @property
    def ceiling(self) -> int | None:
        """The count at which prompts were cut, if any was."""
        return self._most if self.is_cut(max(self._at_most, default=0), self._most) else None
