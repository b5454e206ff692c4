"""The checks before work starts, on clusters of this machine."""

import logging
from operator import neg

import fsspec
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import quiredist as qd
from quiredist.cohort.simulate import simulate
from quiredist.cohort.store import import_cohort
from quiredist.engine.clusters import dask_runner as cluster
from quiredist.engine.clusters import preflight
from quiredist.engine.launch import open_runner
from quiredist.engine.runner import Task
from quiredist.errors import InputError

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}


@pytest.fixture(scope="module")
def distant():
    """A worker in a process of its own, to which our memory:// is as a laptop's disk."""
    with (
        LocalCluster(n_workers=1, **LOOPBACK) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def private_store():
    import_cohort(simulate(40, 30).cohort, "memory://private/cohort.zarr")
    yield "memory://private/cohort.zarr"
    fsspec.filesystem("memory").rm("/private", recursive=True)


@pytest.mark.slow
def test_a_store_that_only_the_client_sees_is_sent(distant, private_store, caplog):
    caplog.set_level(logging.INFO, "quiredist")
    local, remote = (qd.scan(private_store, "class", client=each) for each in (None, distant))
    pd.testing.assert_frame_equal(local.pairs, remote.pairs, check_exact=True)
    assert f"cannot read {private_store}" in caplog.text


def test_a_shared_store_is_not_sent(dask_client, private_store, monkeypatch):
    monkeypatch.setattr(preflight, "MAX_BYTES_SENT", 0)
    assert len(qd.scan(private_store, "class", client=dask_client, top=5).pairs) == 5


def test_a_private_store_past_the_limit_is_refused(distant, private_store, monkeypatch):
    monkeypatch.setattr(preflight, "MAX_BYTES_SENT", 100)
    with pytest.raises(InputError, match=r"cannot read .* too much to send"):
        qd.scan(private_store, "class", client=distant)


def test_all_scores_need_a_folder_that_workers_write(distant, private_store, tmp_path):
    with pytest.raises(InputError, match="cannot write to memory://private/out"):
        qd.scan(private_store, "class", client=distant, out="memory://private/out", all_scores=True)
    with open_runner(client=distant) as runner:
        runner.check_writable(str(tmp_path / "new"))
    assert not list((tmp_path / "new").iterdir())


@pytest.mark.parametrize("name", preflight.MUST_MATCH)
def test_another_version_is_refused(name):
    ours = preflight.version_reader()()
    with pytest.raises(InputError, match=f"Worker B has {name} 0.0"):
        preflight.check_versions({"Worker A": ours, "Worker B": ours | {name: "0.0"}})


def test_a_missing_package_is_refused_and_another_numpy_is_named_once(caplog):
    theirs = preflight.version_reader()() | {"numpy": "2.0.0rc1"}
    preflight.check_versions({"Worker A": theirs, "Worker B": theirs})
    assert caplog.text.count("has numpy 2.0.0rc1") == 1
    del theirs["numba"]
    with pytest.raises(InputError, match="Worker A has no numba"):
        preflight.check_versions({"Worker A": theirs})


def test_a_worker_of_another_version_runs_no_task(dask_client, monkeypatch):
    monkeypatch.setattr(cluster, "__version__", "0.0")
    with open_runner(client=dask_client) as runner, pytest.raises(InputError, match=r"has 0\.0"):
        runner.map([Task(0, neg, (1,))], "")


@pytest.mark.slow
def test_a_wait_for_workers_is_explained(monkeypatch):
    with LocalCluster(n_workers=0, processes=False, protocol="tcp://", **LOOPBACK) as local:
        said = []
        monkeypatch.setattr(cluster.logger, "warning", lambda it: (said.append(it), local.scale(1)))
        with open_runner(client=local) as runner:
            assert runner.map([Task(0, neg, (1,))], "") == [-1]
        assert f"dask worker {local.scheduler_address}" in said[0]
