"""Copying a snapshot to a store, so that a reader there never meets half of one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fsspec import AbstractFileSystem
from fsspec.core import url_to_fs

from toolglot.errors import ToolglotError, UsageError
from toolglot.snapshots import hub
from toolglot.snapshots.manifest import MANIFEST, Manifest
from toolglot.snapshots.redacting import origin_of_copy, public_copy
from toolglot.snapshots.snapshot import LATEST, Snapshot
from toolglot.snapshots.verifying import faults_in


def publish(snapshot: Snapshot, url: str, *, public: bool = False, responses: bool = True) -> str:
    """Write `url`/NAME/VERSION and then `url`/NAME/latest, and return the former. The Hub has its own layout.

    Only a public copy can be without responses, since rejects quote them too.
    """
    if not (public or responses):
        raise UsageError("only a public copy can be without responses; add --public")
    check_target(url)
    if faults := faults_in(snapshot):
        raise ToolglotError(f"{snapshot} is damaged, so it was not published: {'; '.join(faults)}")
    manifest = snapshot.manifest
    if _is_repository(url):
        repository = hub.repository_at(url)
        with TemporaryDirectory() as scratch, _failures_explained(url):
            copy = public_copy(snapshot, Path(scratch), responses=responses) if public else snapshot
            hub.commit(copy, repository, Path(scratch, "downloads"))
        return f"hf://datasets/{repository}@{manifest.version}"
    store, root = _open_target(url)
    dataset = f"{root.rstrip('/')}/{manifest.name}"
    folder = f"{dataset}/{manifest.version}"
    address: str = store.unstrip_protocol(folder)
    wanted = origin_of_copy(manifest, responses=responses) if public else manifest.data_digest
    with TemporaryDirectory() as scratch, _failures_explained(store.unstrip_protocol(root)):
        store.invalidate_cache()
        if not store.exists(f"{folder}/{MANIFEST}"):
            copy = public_copy(snapshot, Path(scratch), responses=responses) if public else snapshot
            _upload(copy, store, folder)
        elif _data_digest(store.cat_file(f"{folder}/{MANIFEST}")) != wanted:
            raise ToolglotError(
                f"{address} holds other data, and a version is never replaced; publish elsewhere"
            )
        _replace(store, f"{dataset}/{LATEST}", manifest.version.encode())
    return address


def check_target(url: str) -> None:
    """Raises UsageError for an address that cannot be published to."""
    if _is_repository(url):
        hub.repository_at(url)
    else:
        _open_target(url)


def _is_repository(url: str) -> bool:
    return url.strip().startswith("hf://") and not url.strip().startswith("hf://buckets/")


def _open_target(url: str) -> tuple[AbstractFileSystem, str]:
    """The file system and the path in it. Raises UsageError where there is no driver for it."""
    if not url.strip():
        raise UsageError("the address to publish to is empty")
    with _failures_explained("that address"):
        try:
            store, root = url_to_fs(url)
        except (ImportError, ValueError) as error:
            raise UsageError(f"cannot publish to that kind of address: {error}") from None
    return store, root


@contextmanager
def _failures_explained(place: str) -> Iterator[None]:
    try:
        yield
    except ToolglotError:
        raise
    except Exception as error:  # each store's driver raises its own kinds
        raise ToolglotError(
            f"cannot publish to {place}: {' '.join(str(error).split()) or repr(error)}"
        ) from error


def _upload(snapshot: Snapshot, store: AbstractFileSystem, folder: str) -> None:
    # Object stores have no folders, and asked for one they would create a mistyped bucket.
    if not store.async_impl:
        store.makedirs(f"{folder}/data", exist_ok=True)
    for name in snapshot.manifest.checksums:
        store.put_file(str(snapshot.path / name), f"{folder}/{name}")
    _replace(store, f"{folder}/{MANIFEST}", (snapshot.path / MANIFEST).read_bytes())


def _data_digest(manifest: bytes) -> str | None:
    try:
        return Manifest.model_validate_json(manifest).data_digest
    except ValueError:
        return None


def _replace(store: AbstractFileSystem, path: str, content: bytes) -> None:
    """In one step, where the store can."""
    with store.transaction, store.open(path, "wb") as file:
        file.write(content)
