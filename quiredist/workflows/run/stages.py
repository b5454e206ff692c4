"""The stages of a run: all are checked before the first starts, and each resumes by itself."""

import logging
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from quiredist.runs.folder import ResultFolder, rehearsal
from quiredist.workflows.jobs.commands import COMMANDS

log = logging.getLogger("quiredist")


@contextmanager
def notes_once() -> Iterator[None]:
    """Each stage looks at the same data twice, and so would repeat what there is to say of it."""
    said: set[str] = set()

    def is_news(record: logging.LogRecord) -> bool:
        is_new = record.getMessage() not in said
        said.add(record.getMessage())
        return is_new

    log.addFilter(is_news)
    try:
        yield
    finally:
        log.removeFilter(is_news)


class Stages:
    """Each stage is a workflow, with its arguments, that writes the subfolder of its name."""

    def __init__(self, folder: ResultFolder, overwrite: bool, **arguments: dict[str, Any]) -> None:
        self._folder, self._overwrite, self._arguments = folder, overwrite, arguments
        self._identities: dict[str, dict[str, Any]] = {}

    def rehearse(self) -> None:
        """Make every stage's checks."""
        for name in self._arguments:
            with rehearsal() as self._identities[name]:
                self._call(name, overwrite=self._overwrite, progress=False)

    def begin(self, files: Collection[str], own_inputs: Mapping[str, Any]) -> bool:
        """Take the run's folder. False if it holds these results already."""
        identity: dict[str, Any] = {"command": "run"}
        for part in ("parameters", "inputs"):
            identity[part] = {name: stage[part] for name, stage in self._identities.items()}
        identity["inputs"] |= own_inputs
        anew = self._overwrite and self._folder.holds(identity)
        is_due = self._folder.begin(**identity, files=files, overwrite=self._overwrite)
        if anew:
            for name in self._arguments:
                self._subfolder(name).mark_incomplete()
        if is_due or not all(map(self.is_done, self._arguments)):
            self._folder.mark_incomplete()
            return True
        return False

    def parameters(self, name: str) -> dict[str, Any]:
        """As the stage's `run.json` holds them."""
        return self._identities[name]["parameters"]

    def is_done(self, name: str) -> bool:
        return self._subfolder(name).holds(self._identities[name])

    def run(self) -> None:
        for name in self._arguments:
            # An unchanged stage is kept: other --methods should not cost a second scan.
            self._call(name, overwrite=self._overwrite and not self.is_done(name))

    def _subfolder(self, name: str) -> ResultFolder:
        return ResultFolder(f"{self._folder.url.rstrip('/')}/{name}")

    def _call(self, name: str, **options: Any) -> None:
        COMMANDS[name].workflow(out=self._subfolder(name).url, **self._arguments[name] | options)
