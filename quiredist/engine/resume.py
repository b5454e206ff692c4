"""Saves a runner's journal in the result folder as the run goes, and loads it for the next try."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import copy_context
from importlib.metadata import version
from typing import Any

from quiredist import __version__
from quiredist.engine.progress import duration
from quiredist.engine.runner import Runner
from quiredist.engine.signals import signals_as_exits
from quiredist.errors import InputError, log
from quiredist.io.storage import NO_ROOM, write_error
from quiredist.runs.checkpoints import CheckpointFiles
from quiredist.runs.codec import decode, encode, fingerprint
from quiredist.runs.folder import CHECKPOINTS, ResultFolder
from quiredist.runs.journal import Journal, Ledger
from quiredist.runs.lease import LeaseLost, confirm_held

SECONDS_BETWEEN_SAVES = 10.0
MAX_SHARE_OF_TIME = 0.05  # a journal that is slow to save is saved less often
TRIES_TO_SAVE = 3  # a file server's hiccup should not end a long run
_FORMAT = 1


@contextmanager
def checkpointing(
    runner: Runner, folder: ResultFolder, overwrite: bool, layout: str = ""
) -> Iterator[bool]:
    """Gives the runner a journal, after `folder.begin`. Yields whether earlier work was found.

    `layout` describes how the work is cut into tasks, where the run's parameters leave that open.
    """
    saver = _Saver(folder, layout, overwrite)
    runner.journal = Journal(saver.ledger)
    try:
        with signals_as_exits(), saver.saving():
            yield saver.resumed
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        raise write_error(folder.url, error) from error
    finally:
        runner.journal = Journal()


class _Saver:
    def __init__(self, folder: ResultFolder, layout: str, overwrite: bool) -> None:
        self._folder = folder
        self._files = CheckpointFiles(folder.address(CHECKPOINTS))
        run = folder.run() or {}
        self._run = fingerprint(*(run.get(part) for part in ("command", "parameters", "inputs")))
        self._made_with = {
            "quiredist": __version__,
            "numpy": version("numpy"),  # its random streams may change between versions
            "format": _FORMAT,
            "layout": layout,
        }
        earlier = self._earlier(overwrite)
        self._saved: dict[str, bytes] = earlier.get("entries", {})
        self._started = time.monotonic() - earlier.get("seconds", 0.0)
        self.ledger, self.resumed = Ledger(dict(self._saved)), bool(earlier)
        if earlier:
            log.info(f"Resuming with {duration(earlier['seconds'])} of earlier work kept.")

    def _earlier(self, overwrite: bool) -> Mapping[str, Any]:
        data = self._files.newest()
        earlier = decode(data) if data else {}
        if earlier.get("run") == self._run:
            changes = [
                f"{name}: {earlier['made_with'].get(name)}, now {value}"
                for name, value in self._made_with.items()
                if earlier["made_with"].get(name) != value
            ]
            if not changes:
                return earlier
            problem = f"The checkpoints in {self._folder.url} do not fit ({'; '.join(changes)})."
            if not overwrite:
                raise InputError(f"{problem} Run as before, or add --overwrite to start again.")
            log.warning(f"{problem} Starting again.")
        self._files.keep_last(0)
        return {}

    @contextmanager
    def saving(self) -> Iterator[None]:
        stop = threading.Event()
        thread = threading.Thread(target=copy_context().run, args=(self._save_until, stop))
        thread.start()
        finished = False
        try:
            yield
            finished = True
        finally:
            stop.set()
            thread.join()
            try:
                self._save()  # also when finished: the results are not written yet
            except (OSError, LeaseLost) as error:
                if not (finished or self.ledger.failure):
                    log.warning(f"The last checkpoint could not be saved: {error}")
            if self._saved and not finished:
                log.info(f"Checkpoints are in {self._folder.url}: the same command carries on.")

    def _save_until(self, stop: threading.Event) -> None:
        pause, failures = SECONDS_BETWEEN_SAVES, 0
        while not (self.ledger.failure or stop.wait(pause)):
            start = time.monotonic()
            try:
                self._save()
            except OSError as error:
                failures += 1
                pause = SECONDS_BETWEEN_SAVES / 2
                if failures == TRIES_TO_SAVE or error.errno in NO_ROOM:
                    self.ledger.failure = write_error(self._folder.url, error)
            except Exception as error:  # raised again where the work is done
                self.ledger.failure = error
            else:
                failures = 0
                pause = max(SECONDS_BETWEEN_SAVES, (time.monotonic() - start) / MAX_SHARE_OF_TIME)

    def _save(self) -> None:
        entries = self.ledger.snapshot()
        if entries != self._saved:
            seconds = time.monotonic() - self._started
            header = {"run": self._run, "made_with": self._made_with, "seconds": seconds}
            confirm_held()
            self._files.add(encode(header | {"entries": entries}))
            self._saved = entries
