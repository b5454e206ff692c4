from operator import getitem, truediv

import dask
import pytest
from distributed import Client, LocalCluster

from quiredist.engine.launch import open_runner
from quiredist.engine.runner import Task
from quiredist.errors import InputError


def test_a_failing_task_fails_the_job_and_a_borrowed_client_stays_open(dask_client):
    with pytest.raises(ZeroDivisionError), open_runner(client=dask_client) as runner:
        runner.map([Task(number, truediv, (1, number)) for number in range(5)], "")
    assert dask_client.submit(truediv, 1, 2).result() == 0.5


def test_large_data_is_shared_without_complaint(dask_client):
    with open_runner(client=dask_client.scheduler.address) as runner:
        shared = runner.derive(bytes.upper, runner.share(b"a" * 12_000_000))
        assert runner.map([Task(at, getitem, (shared, at)) for at in range(4)], "") == [65] * 4


@pytest.mark.slow
def test_losing_the_only_worker_again_and_again_only_costs_time(tmp_path):
    def die_twice(shared, number):
        import os

        if number == 3 and (deaths := len(list(tmp_path.iterdir()))) < 2:
            (tmp_path / str(deaths)).touch()
            os._exit(1)
        return shared[number]

    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(
            n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
        open_runner(client=client) as runner,
    ):
        shared = runner.share("abcdefgh")
        tasks = [Task(number, die_twice, (shared, number)) for number in range(8)]
        assert runner.map(tasks, "") == list("abcdefgh")
    assert len(list(tmp_path.iterdir())) == 2


def test_an_address_without_a_scheduler_is_named():
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}),
        pytest.raises(InputError, match="Cannot reach a Dask scheduler at nonsense://x"),
        open_runner(client="nonsense://x"),
    ):
        pass
