import os
import subprocess
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import quiredist as qd
from quiredist.errors import InputError
from quiredist.runs import lease
from quiredist.runs.folder import ResultFolder
from quiredist.runs.lease import Cancelled, LeaseLost, hold, live_writer, report, request_cancel
from quiredist.runs.lease_records import LeaseFiles, Writer


@pytest.fixture(autouse=True)
def quick_heartbeat(monkeypatch):
    monkeypatch.setattr(lease, "SECONDS_BETWEEN_BEATS", 0.01)


@pytest.fixture(params=["disk", "memory"])
def url(request, tmp_path):
    return str(tmp_path / "out") if request.param == "disk" else f"memory://{uuid.uuid4().hex}"


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_of_runs_started_at_once_exactly_one_writes(url):
    for _ in range(3):
        start, tried = threading.Barrier(6), threading.Barrier(6)

        def contend(_, start=start, tried=tried):
            start.wait()
            try:
                with hold(url):
                    tried.wait(60)
                    return "wrote"
            except InputError as error:
                tried.wait(60)
                return str(error)[:22]

        with ThreadPoolExecutor(6) as pool:
            outcomes = sorted(pool.map(contend, range(6)))
        assert outcomes == ["Another run is writing"] * 5 + ["wrote"]
        assert not LeaseFiles(url).names()


def test_a_workflow_is_refused_a_held_folder_and_frees_its_own(tmp_path):
    x, y = np.random.default_rng(0).normal(size=(20, 3)), np.arange(20) % 2
    for workflow in (qd.scan, qd.fit, qd.evaluate):
        with hold(tmp_path), ThreadPoolExecutor(1) as pool:
            refusal = pool.submit(workflow, x, y, out=tmp_path, overwrite=True).exception()
        assert f"process {os.getpid()}" in str(refusal)
        with pytest.raises(InputError, match="seed"):
            workflow(x, y, out=tmp_path / "new", seed=-1)
        assert not list(tmp_path.iterdir())


def test_a_dead_writer_is_replaced_at_once_even_before_it_is_reaped(tmp_path):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as child:
        LeaseFiles(str(tmp_path)).write(Writer(pid=child.pid, holds=True))
        with pytest.raises(InputError, match="Another run"), hold(tmp_path):
            pass
        child.kill()
        wait_for(lambda: live_writer(str(tmp_path)) is None)
        with hold(tmp_path):
            assert live_writer(str(tmp_path)).pid == os.getpid()


@pytest.mark.parametrize("damaged", [False, True])
def test_a_lease_from_another_machine_has_to_expire(tmp_path, damaged):
    LeaseFiles(str(tmp_path)).write(Writer(process_space="far", pid=2**22 + 1, holds=True))
    (file,) = tmp_path.iterdir()
    if damaged:
        file.write_text("{")
    with pytest.raises(InputError, match="Another run"), hold(tmp_path):
        pass
    os.utime(file, (0, time.time() - 61))
    with hold(tmp_path):
        assert not file.exists()


def test_a_writer_that_lost_its_lease_writes_nothing_more(url):
    with hold(url) as held:
        folder = ResultFolder(url)
        folder.begin(
            {"command": "scan", "parameters": {}, "inputs": {}}, ["a.txt"], overwrite=False
        )
        held.files.write(successor := Writer(holds=True, replaced=[held.writer.token]))
        wait_for(lambda: held.is_lost)
        with pytest.raises(LeaseLost):
            report("Scoring")
        with pytest.raises(LeaseLost):
            folder.finish({"a.txt": "late"})
    assert held.files.names() == {"run.json", f".lease-{successor.token}"}


def test_the_heartbeat_carries_progress_and_hears_a_cancel(url):
    assert not request_cancel(url)
    with hold(url) as held:
        report("Scoring", 0.25, 90.0)
        wait_for(lambda: live_writer(url).stage == "Scoring")
        assert (live_writer(url).fraction, live_writer(url).seconds_left) == (0.25, 90.0)
        assert request_cancel(url)
        wait_for(lambda: held.is_cancelled)
        with pytest.raises(Cancelled):
            report("Scoring")
    assert not LeaseFiles(url).names()


def test_progress_may_be_a_numpy_number(tmp_path):
    files, writer = LeaseFiles(str(tmp_path)), Writer(fraction=np.float64(0.5))
    files.write(writer)
    assert files.read(writer.token).fraction == 0.5
