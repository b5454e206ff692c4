"""Disturbs real runs on loopback, and checks that they end with an undisturbed run's files.

python tests/engine/faults.py [FAULT ...] [--genes 8000] [--pause 10] [--tmpfs]      (Linux)
"""

import argparse
import json
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from quiredist.engine.resume import SECONDS_BETWEEN_SAVES

PATIENCE = 600
DRIVER = """
import signal, sys
from quiredist.cli.main import main
from quiredist.engine import resume
signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs inherit "ignore"
resume.SECONDS_BETWEEN_SAVES = float(sys.argv[1])
main(sys.argv[2:])
"""


@dataclass
class Trial:
    """One command on one cohort. `unsaved` has the age of the newest checkpoint at each stop."""

    scratch: Path
    command: list[str]
    pause: float
    tmpfs: bool = False
    unsaved: list[float] = field(default_factory=list)

    @contextmanager
    def running(self, out: Path, *where: str) -> Iterator[subprocess.Popen[str]]:
        arguments = [str(self.pause), *self.command, "--out", str(out), *where]
        with process("-c", DRIVER, *arguments, errors=subprocess.PIPE) as driver:
            yield driver

    def finish(self, out: Path, *where: str) -> str:
        with self.running(out, *where) as driver:
            return ending(driver, succeeds=True)

    def stop(self, driver: subprocess.Popen[str], out: Path, fault: Callable[[], object]) -> str:
        struck = time.time()
        fault()
        said = ending(driver, succeeds=False)
        self.unsaved.append(max(0.0, struck - max(p.stat().st_mtime for p in checkpoints(out))))
        return said

    def resume(self, out: Path) -> None:
        said = self.finish(out, "--workers", "2")
        assert "Resuming" in said, said
        self.compare(out)

    def compare(self, out: Path) -> None:
        assert contents(out) == self.undisturbed, f"{out} differs from the undisturbed run"

    @cached_property
    def undisturbed(self) -> dict[str, bytes]:
        out = Path(tempfile.mkdtemp(dir=self.scratch))
        self.finish(out, "--workers", "1")
        return contents(out)


@contextmanager
def process(*arguments: str, errors: int = subprocess.DEVNULL) -> Iterator[subprocess.Popen[str]]:
    command = [sys.executable, *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors, text=True) as child:
        try:
            yield child
        finally:
            child.kill()


def ending(driver: subprocess.Popen[str], succeeds: bool) -> str:
    said = driver.communicate(timeout=PATIENCE)[1]
    assert (driver.returncode == 0) == succeeds, f"exit status {driver.returncode}: {said}"
    assert "Traceback" not in said, said
    return said


def contents(out: Path) -> dict[str, bytes]:
    """Hidden drafts aside. Reading fails if the folder of checkpoints is still there."""
    return {path.name: path.read_bytes() for path in out.glob("[!.]*")}


def checkpoints(out: Path) -> set[Path]:
    return set(out.glob("checkpoints/*"))


def wait_for_checkpoint(driver: subprocess.Popen[str], out: Path) -> None:
    """Returns once one more has been written."""
    known, deadline = checkpoints(out), time.monotonic() + PATIENCE
    while not checkpoints(out) - known:
        assert driver.poll() is None, f"too few genes? It ended: {driver.communicate()[1]}"
        assert time.monotonic() < deadline, "no checkpoint was written"
        time.sleep(0.01)
    time.sleep(0.05)


@contextmanager
def cluster(out: Path, n_workers: int) -> Iterator[tuple[str, list[subprocess.Popen[str]]]]:
    """The address, and the processes of the scheduler and its workers."""
    card = out.with_suffix(".json")
    local = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")
    local += ("--scheduler-file", str(card))
    scheduler = ("-m", "distributed.cli.dask_scheduler", "--port", "0", *local)
    worker = ("-m", "distributed.cli.dask_worker", "--nthreads", "1", "--no-nanny", *local)
    worker += ("--local-directory", str(out.parent))
    with ExitStack() as stack:
        members = [stack.enter_context(process(*c)) for c in [scheduler, *[worker] * n_workers]]
        while not (card.exists() and card.stat().st_size):
            assert members[0].poll() is None, "the scheduler did not start"
            time.sleep(0.1)
        yield json.loads(card.read_text())["address"], members


def killed_driver(trial: Trial, out: Path, times: int = 2) -> None:
    for _ in range(times):
        with trial.running(out, "--workers", "1") as driver:
            wait_for_checkpoint(driver, out)
            time.sleep(random.uniform(0, trial.pause))
            trial.stop(driver, out, driver.kill)
        assert len(checkpoints(out)) <= 3
    trial.resume(out)


def killed_anywhere(trial: Trial, out: Path) -> None:
    """Kills later and later, from before the folder exists until the run gets through."""
    seconds = 0.5
    while not (out / "manifest.json").exists():
        seconds *= random.uniform(1.0, 1.4)
        with trial.running(out) as driver:
            try:
                driver.wait(seconds)
            except subprocess.TimeoutExpired:
                continue
            ending(driver, succeeds=True)
    trial.finish(out)
    trial.compare(out)


def interrupted(trial: Trial, out: Path, number: int = signal.SIGINT) -> None:
    with trial.running(out, "--workers", "1") as driver:
        wait_for_checkpoint(driver, out)
        time.sleep(trial.pause / 2)
        said = trial.stop(driver, out, lambda: driver.send_signal(number))
    assert "the same command carries on" in said, said
    trial.resume(out)


def killed_worker(trial: Trial, out: Path) -> None:
    with cluster(out, 2) as (address, members), trial.running(out, "--scheduler", address) as run:
        wait_for_checkpoint(run, out)
        members[1].kill()
        ending(run, succeeds=True)
    trial.compare(out)


def killed_scheduler(trial: Trial, out: Path) -> None:
    with cluster(out, 1) as (address, members), trial.running(out, "--scheduler", address) as run:
        wait_for_checkpoint(run, out)
        time.sleep(trial.pause / 2)
        start = time.monotonic()
        said = trial.stop(run, out, members[0].kill)
        print(f"  the driver ended {time.monotonic() - start:.1f} s after its scheduler")
    assert "Lost the Dask scheduler" in said, said
    trial.resume(out)


def full_disk(trial: Trial, disk: Path) -> None:
    """A real one on a tmpfs, or else a limit on the size of the driver's files."""
    out, filler = disk / "out", disk / "filler"
    disk.mkdir()

    def fill() -> None:
        if trial.tmpfs:
            subprocess.run(["cp", "/dev/zero", filler], stderr=subprocess.DEVNULL, check=False)
        else:
            import resource  # not on Windows, where tests import this module too

            resource.prlimit(driver.pid, resource.RLIMIT_FSIZE, (2000, 2000))

    with ExitStack() as stack:
        if trial.tmpfs:
            subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk], check=True)
            stack.callback(subprocess.run, ["umount", disk], check=True)
        with trial.running(out, "--workers", "1") as driver:
            wait_for_checkpoint(driver, out)
            said = trial.stop(driver, out, fill)
        assert "Free some space" in said, said
        filler.unlink(missing_ok=True)
        trial.resume(out)


FAULTS: dict[str, tuple[str, Callable[[Trial, Path], None]]] = {
    "kill": ("scan", killed_driver),
    "kill-anywhere": ("scan", killed_anywhere),
    "ctrl-c": ("scan", interrupted),
    "sigterm": ("scan", lambda trial, out: interrupted(trial, out, signal.SIGTERM)),
    "worker": ("scan", killed_worker),
    "scheduler": ("scan", killed_scheduler),
    "full-disk": ("scan", full_disk),
    "evaluation": ("evaluate", killed_driver),
    "genome-wide": ("fit", killed_driver),
}
OPTIONS = {
    "scan": "--permutations 1",
    "evaluate": "--methods lasso,genome-wide --repeats 1 --folds 2",
    "fit": "--method genome-wide --resamples 4",
}


def command_on_cohort(scratch: Path, name: str, n_genes: int) -> list[str]:
    """100 samples, whose class follows the product of the first two genes."""
    x = np.random.default_rng(0).normal(size=(100, n_genes)).round(4)
    table = pd.DataFrame(x).add_prefix("G").rename(index="S{}".format).rename_axis("sample")
    data, sheet = scratch / "expression.tsv", scratch / "samples.tsv"
    table.T.rename_axis("gene").to_csv(data, sep="\t")
    (table["G0"] * table["G1"] > 0).rename("class").to_csv(sheet, sep="\t")
    return [name, str(data), "--samples", str(sheet), "--label", "class", *OPTIONS[name].split()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faults", nargs="*", help=f"of {', '.join(FAULTS)}; by default all")
    parser.add_argument("--genes", type=int, default=8000)
    parser.add_argument("--pause", type=float, default=SECONDS_BETWEEN_SAVES, help="between saves")
    parser.add_argument("--tmpfs", action="store_true", help="fill a real disk; needs root")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        commands = {name: command_on_cohort(scratch, name, options.genes) for name in OPTIONS}
        trials = {n: Trial(scratch, c, options.pause, options.tmpfs) for n, c in commands.items()}
        for name in options.faults or FAULTS:
            command, fault = FAULTS[name]
            trial = trials[command]
            trial.unsaved.clear()
            fault(trial, scratch / name)
            ages = ", ".join(f"{seconds:.1f} s" for seconds in trial.unsaved) or "-"
            print(f"{name}: identical files; unsaved when struck: {ages}", flush=True)


if __name__ == "__main__":
    main()
