"""`quiredist info`."""

from typing import Annotated

import typer

from quiredist.errors import InputError


def info_command(
    path: Annotated[
        str, typer.Argument(metavar="PATH", help="A store, a model or a result folder.")
    ],
) -> None:
    """Say what a store, a model or a result folder holds, and how far a running job is."""
    description = _describe_run(path)
    if description is None:
        from quiredist.cohort.store import describe_store
        from quiredist.cohort.stored import is_store

        description = describe_store(path) if is_store(path) else _describe_model(path)
    typer.echo(description)


def _describe_run(path: str) -> str | None:
    from quiredist.runs.folder import describe_results
    from quiredist.workflows.jobs.handle import FINISHED, Job

    job = Job(path)
    if not job.exists():
        return None
    if job.status() == FINISHED:
        return describe_results(path)
    return f"{path}: {job.describe()}"


def _describe_model(path: str) -> str:
    from quiredist.io.text import locate

    files, place = locate(path)
    if not files.isfile(place):
        raise InputError(f"{path} is neither a store nor a result folder. Check the path.")
    from quiredist.models.model import describe_model
    from quiredist.models.model_file import read_model

    return describe_model(read_model(path))
