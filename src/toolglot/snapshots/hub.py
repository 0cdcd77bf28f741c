"""Publishing to a dataset repository of the Hugging Face Hub: a snapshot is a commit, and its version a tag."""

import re
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, get_token

from toolglot.errors import ToolglotError, UsageError
from toolglot.snapshots.manifest import MANIFEST, Manifest
from toolglot.snapshots.snapshot import Snapshot

_KIND = "dataset"


def repository_at(url: str) -> str:
    """Raises UsageError where publishing there is sure to fail."""
    if not (found := re.fullmatch(r"hf://datasets/([\w.-]+/[\w.-]+)/?", url.strip())):
        raise UsageError("an address on the Hub must be hf://datasets/OWNER/NAME")
    if not get_token():
        raise UsageError(
            "publishing to the Hub needs a token that may write; set HF_TOKEN, or run `hf auth login`"
        )
    return found[1]


def commit(snapshot: Snapshot, repository: str, scratch: Path) -> None:
    """Its files go to the root, where the Hub and `load_dataset` look for the card."""
    hub, manifest = HfApi(), snapshot.manifest
    if not hub.repo_exists(repository, repo_type=_KIND):
        hub.create_repo(repository, repo_type=_KIND, private=True, exist_ok=True)

    def manifest_at(revision: str | None) -> Manifest:
        file = hub.hf_hub_download(
            repository, MANIFEST, repo_type=_KIND, revision=revision, cache_dir=scratch
        )
        return Manifest.model_validate_json(Path(file).read_bytes())

    is_tagged = any(
        tag.name == manifest.version for tag in hub.list_repo_refs(repository, repo_type=_KIND).tags
    )
    if is_tagged and manifest_at(manifest.version).data_digest != manifest.data_digest:
        raise _taken(repository, f"other data as {manifest.version}, and a version is never replaced")
    present = hub.list_repo_files(repository, repo_type=_KIND)
    earlier = manifest_at(None) if MANIFEST in present else None
    if earlier is None and any(name.startswith("data/") for name in present):
        raise _taken(repository, "data that toolglot did not publish")
    if earlier and earlier.name != manifest.name:
        raise _taken(repository, f"the dataset {earlier.name}")
    if earlier and bool(earlier.copy_of) != bool(manifest.copy_of):
        raise _taken(
            repository, "a public copy" if earlier.copy_of else "a private copy, which its history would keep"
        )
    revision = None
    if not earlier or (earlier.version, earlier.data_digest) != (manifest.version, manifest.data_digest):
        names = [*manifest.checksums, MANIFEST]
        stale = [name for name in present if earlier and name in earlier.checksums and name not in names]
        changes: list[CommitOperationAdd | CommitOperationDelete] = [
            *(CommitOperationAdd(name, snapshot.path / name) for name in names),
            *(CommitOperationDelete(name) for name in stale),
        ]
        message = f"Publish {manifest.name} {manifest.version}"
        revision = hub.create_commit(repository, changes, commit_message=message, repo_type=_KIND).oid
    if not is_tagged:
        hub.create_tag(repository, tag=manifest.version, revision=revision, repo_type=_KIND)


def _taken(repository: str, content: str) -> ToolglotError:
    return ToolglotError(f"hf://datasets/{repository} holds {content}; publish elsewhere")
