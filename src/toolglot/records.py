"""The base of what is stored or passed between stages."""

from typing import Self

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    # Unknown keys are ignored, so that a later release can add some without a new format.
    model_config = ConfigDict(frozen=True, extra="ignore")

    def updated(self, **changes: object) -> Self:
        return self.model_copy(update=changes)
