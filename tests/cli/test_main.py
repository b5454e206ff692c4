import subprocess
import sys

import pandas as pd
import pytest

from quiredist.cli.main import main
from quiredist.cohort.simulate import simulate
from quiredist.runs.folder import ResultFolder

SCAN = "scan expression.tsv --samples samples.tsv --out out"


@pytest.fixture
def quiredist(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cohort = simulate(30, 6, patterns=["xor"]).cohort
    cohort["expression"].to_pandas().T.rename(index={"G1": "=G1"}).to_csv(
        "expression.tsv", sep="\t"
    )
    cohort["class"].to_series().to_csv("samples.tsv", sep="\t")

    def run(command):
        with pytest.raises(SystemExit) as stop:
            main(command.split())
        return stop.value.code, *capsys.readouterr()

    return run


def test_scan_writes_results_that_info_describes(quiredist, tmp_path):
    (tmp_path / "genes.txt").write_text("G2\nNOPE\n")
    code, out, err = quiredist(f"{SCAN} --label class --genes =G1 --genes-file genes.txt --top 8")
    assert code == 0
    assert "Scanned 9 pairs (2 chosen among 6 genes)" in out
    assert "'NOPE'" in err
    pairs = pd.read_table("out/pairs.tsv")
    assert list(pairs)[:5] == ["gene_a", "gene_b", "score", "p_value", "q_value"]
    assert (len(pairs), set(pairs.gene_a)) == (8, {"'=G1", "G2"})
    assert (tmp_path / "out/summary.txt").read_text().strip() in quiredist("info out")[1]


def test_info_tells_stores_unfinished_results_and_nothing_apart(quiredist):
    assert quiredist("import expression.tsv --samples samples.tsv --out cohort.zarr")[0] == 0
    assert "30 samples × 6 genes" in quiredist("info cohort.zarr")[1]
    ResultFolder("out").begin(
        {"command": "scan", "parameters": {}, "inputs": {}}, [], overwrite=False
    )
    assert "incomplete" in quiredist("info out")[1]
    code, _, err = quiredist("info nowhere")
    assert code == 1
    assert "nowhere is neither" in err


def test_a_mistake_gets_a_message_and_no_folder(quiredist, tmp_path):
    code, out, err = quiredist(f"{SCAN} --label outcome")
    assert (code, out) == (1, "")
    assert err.startswith("Error: There is no column 'outcome'")
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_the_demo_recovers_its_planted_pairs(quiredist, tmp_path):
    code, out, _ = quiredist("demo")
    assert code == 0
    assert "Recovered 3 of 3 planted pairs" in out
    assert "Do interactions predict better than single genes? Yes." in out
    assert "planted_pathway" in (tmp_path / "demo" / "report.html").read_text("utf-8")


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "quiredist", "scan", "--help"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "pandas", "numba", "dask", "xarray"}
