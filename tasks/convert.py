"""convert: turn another dataset's files into a version of a dataset."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from toolglot.importers.importing import Import, run_import
from toolglot.runs.recorder import RunRecorder


@task(name="convert", task_run_name="convert", cache_policy=NO_CACHE)
def convert(asked: Import, recorder: RunRecorder) -> None:
    run_import(asked, recorder)
