"""What the runner and Dask's scheduler cost, with a stand-in kernel that only sleeps.

    python scripts/benchmarks/scheduling.py efficiency --workers 8 --threads 32
    python scripts/benchmarks/scheduling.py scale --genes 200000

The driver, the scheduler and each worker are processes of their own, on loopback.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from operator import call
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
from distributed import Client

import quiredist as qd
from quiredist.cohort.simulate import simulate
from quiredist.cohort.store import import_cohort
from quiredist.engine.clusters.dask_runner import ClusterRunner
from quiredist.engine.launch import open_runner
from quiredist.engine.runner import Task
from quiredist.pairs.sweep import Tally
from quiredist.pairs.tiling import UNIT_SECONDS
from quiredist.pairs.top_pairs import TopPairs
from quiredist.stats.histogram import Histogram


@contextmanager
def local_cluster(folder: Path, workers: int, threads: int) -> Iterator[tuple[Client, int]]:
    """A client, and the scheduler's process id."""
    file = folder / "scheduler.json"
    shared = ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0", f"--scheduler-file={file}"]
    with ExitStack() as stack:

        def start(*arguments: str) -> int:
            command = [sys.executable, "-m", "dask", *arguments, *shared]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process.pid

        scheduler = start("scheduler", "--port=0", "--no-dashboard")
        for _ in range(workers):
            start("worker", f"--nthreads={threads}", "--no-nanny", "--memory-limit=0")
        client = stack.enter_context(Client(scheduler_file=str(file), timeout=120))
        client.wait_for_workers(workers)
        yield client, scheduler


def sleep(seconds: float, *_: object) -> Tally:
    """Stands in for a unit of tiles, and gives a result of the same size."""
    tally = Tally(TopPairs(1000))
    tally.top.add(np.random.default_rng().random(1000), np.arange(1000))
    time.sleep(seconds)
    return tally


def cpu_seconds(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def efficiency(client: Client, scheduler: int, options: argparse.Namespace) -> dict[str, float]:
    """Seconds slept over threads × elapsed seconds, from the first task to the last."""
    threads, seconds = options.workers * options.threads, options.task_seconds
    n_tasks = threads * round(options.seconds / seconds)
    processes = {"driver": psutil.Process(), "scheduler": psutil.Process(scheduler)}
    with open_runner(client=client) as runner:
        # A script's function travels by value, which for each task would be slow.
        kernel, shared = runner.share(sleep), runner.share(np.zeros(2**20))
        client.run(sleep, 0)  # imports are not the scheduler's doing
        tasks = (Task(i, call, (kernel, seconds, shared)) for i in range(n_tasks))
        before = {name: cpu_seconds(process) for name, process in processes.items()}
        start, merged = time.monotonic(), Tally(TopPairs(1000))
        for _, tally in runner.run(tasks, "", n_tasks):
            merged.merge(tally)
        elapsed = time.monotonic() - start
    return {"threads": threads, "efficiency": round(n_tasks * seconds / threads / elapsed, 3)} | {
        f"{name}_ms_per_task": round(1000 * (cpu_seconds(process) - before[name]) / n_tasks, 2)
        for name, process in processes.items()
    }


class Enough(Exception):
    pass


def scale(client: Client, scheduler: int, options: argparse.Namespace, folder: Path) -> None:
    """A real scan of a store, but for its long tasks, which return at once."""
    store = str(folder / "cohort.zarr")
    import_cohort(simulate(100, options.genes).cohort, store)
    submit, n_units, kernel = ClusterRunner._submit, 0, None

    def stand_in(runner: ClusterRunner, task: Task) -> object:
        nonlocal n_units, kernel
        if task.function.__name__ == "_null":
            if task.key[0] == 0:
                print(json.dumps({"set_up_seconds": round(time.monotonic() - start, 1)}))
            return submit(runner, Task(task.key, Histogram, ()))
        if task.function.__name__ != "tally_unit":
            return submit(runner, task)
        if n_units % (options.units // 5) == 0:
            memory = {
                f"{name}_mib": psutil.Process(pid).memory_info().rss >> 20
                for name, pid in (("driver", None), ("scheduler", scheduler))
            }
            seconds = round(time.monotonic() - start, 1)
            print(json.dumps({"units": n_units, "seconds": seconds} | memory), flush=True)
        if (n_units := n_units + 1) > options.units:
            raise Enough
        kernel = kernel or runner.share(sleep)
        return submit(runner, Task(task.key, call, (kernel, 0, *task.args)))

    start = time.monotonic()
    with patch.object(ClusterRunner, "_submit", stand_in), suppress(Enough):
        qd.scan(store, "class", client=client, out=folder / "out", progress=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["efficiency", "scale"])
    parser.add_argument("--workers", type=int, default=8)
    parser.add_argument("--threads", type=int, default=32, help="for each worker")
    parser.add_argument("--task-seconds", type=float, default=UNIT_SECONDS[1])
    parser.add_argument("--seconds", type=float, default=60, help="of sleep for each thread")
    parser.add_argument("--genes", type=int, default=200_000)
    parser.add_argument("--units", type=int, default=10_000, help="after which the scan stops")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        local_cluster(Path(folder), options.workers, options.threads) as (client, scheduler),
    ):
        if options.measure == "efficiency":
            print(json.dumps(efficiency(client, scheduler, options)))
        else:
            scale(client, scheduler, options, Path(folder))


if __name__ == "__main__":
    main()
