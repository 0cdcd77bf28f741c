"""Where things live in a workspace."""

import logging
import os
import secrets
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def at(cls, folder: str | Path | None = None) -> "Workspace":
        return cls(Path(folder or os.environ.get("TOOLGLOT_WORKSPACE") or "data").expanduser().resolve())

    @property
    def runs(self) -> Path:
        return self.root / "runs"

    @property
    def prefect(self) -> Path:
        return self.root / "prefect"

    @property
    def snapshots(self) -> Path:
        return self.root / "snapshots"

    def stages(self, dataset: str) -> Path:
        return self.root / "stages" / dataset

    def lock(self, name: str) -> FileLock:
        """The system frees it when its holder dies, so a killed run blocks nothing."""
        return FileLock(self.root / "locks" / f"{name}.lock", thread_local=False)

    def dataset_lock(self, dataset: str) -> AbstractContextManager[object]:
        """Be the only process that changes this dataset, after waiting for any other."""
        lock = self.lock(dataset)
        try:
            return lock.acquire(timeout=1)
        except Timeout:
            log.info("Waiting for another build of %s to end", dataset)
            return lock.acquire()

    def is_locked(self, name: str) -> bool:
        try:
            with self.lock(name).acquire(timeout=0):
                return False
        except Timeout:
            return True

    def mask_key(self) -> str:
        """The workspace's own secret, which makes fakes stable without making them guessable."""
        path = self.root / "mask.key"
        with self.lock(".mask"):
            path.touch(mode=0o600)
            if not path.read_text():
                path.write_text(secrets.token_hex(32))
            return path.read_text()
