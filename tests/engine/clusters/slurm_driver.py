"""`slurm_driver.py FUNCTION ARGUMENT…` runs quiredist, and cancels a busy worker's job once a few
tasks have been handed out whose function has that name. It notes what it saw in seen.json."""

import json
import os
import stat
import subprocess
import sys
import time
from itertools import count
from pathlib import Path
from unittest.mock import patch

from quiredist.cli.main import main
from quiredist.engine.clusters.dask_runner import ClusterRunner

submit, numbers = ClusterRunner._submit, count(1)


def submit_and_cancel(runner, task):
    future = submit(runner, task)
    if task.function.__name__ == sys.argv[1] and next(numbers) == 5:
        client = runner._client
        environments = client.run(lambda: dict(os.environ))
        busiest = max(environments, key=lambda at: len(client.processing().get(at, ())))
        seen = {
            "job": environments[busiest]["SLURM_JOB_ID"],
            "blas_threads": environments[busiest]["OPENBLAS_NUM_THREADS"],
            "addresses": [client.scheduler.address, *environments],
            "listening": subprocess.check_output(["ss", "-Hltn"], text=True),
            "modes": {
                path.name: stat.S_IMODE(path.stat().st_mode)
                for pattern in (".quiredist-slurm-*", "*/*.pem")
                for path in Path.home().glob(pattern)
            },
        }
        subprocess.run(["scancel", seen["job"]], check=True)
        Path("seen.json").write_text(json.dumps(seen))
        # SLURM can replace a worker between two head counts, so one is made while it is gone.
        deadline = time.monotonic() + 60
        while busiest in client.nthreads() and time.monotonic() < deadline:
            time.sleep(0.05)
        with patch("quiredist.engine.clusters.dask_runner.SECONDS_BETWEEN_HEAD_COUNTS", 0):
            runner.threads()
    return future


if __name__ == "__main__":
    ClusterRunner._submit = submit_and_cancel
    main(sys.argv[2:])
