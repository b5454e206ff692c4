import pandas as pd
import pytest
from typer.testing import CliRunner

from quiredist.cli.knowledge import named_groups
from quiredist.cli.main import app
from quiredist.cohort.simulate import simulate
from quiredist.errors import InputError


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cohort = simulate(40, 12, patterns=(), n_differential=4).cohort
    cohort["expression"].to_pandas().T.to_csv("x.csv")
    cohort["class"].to_series().to_csv("samples.csv")
    (tmp_path / "go_cc.gmt").write_text("c\t\tG01\tG02\tG03\n")
    (tmp_path / "other.gmt").write_text("p\t\tG03\tG04\tG05\n")
    (tmp_path / "edges.tsv").write_text("G01\tG02\nG04\tG05\nG01\tG12\n")
    knowledge = ["--groups", "go_cc.gmt", "--groups", "bp=other.gmt", "--network", "edges.tsv"]
    return ["x.csv", "--samples", "samples.csv", *knowledge, "--repeats", "1", "--out", "out"]


def test_evaluate_reports_matches_and_methods(inputs):
    methods = ["ogl:sets=cc", "ogl:sets=bp", "ridge"]
    arguments = ["evaluate", *inputs, "--label", "class", "--methods", ",".join(methods)]
    output = " ".join(CliRunner().invoke(app, arguments, catch_exceptions=False).output.split())
    assert "cover 5 of 12 genes. 3 of 3 edges join two measured genes; 2 of these" in output
    assert "Better than chance" in output
    assert list(pd.read_csv("out/summary.tsv", sep="\t")["method"]) == methods


def test_groups_are_named_by_the_user_or_by_the_file():
    given = ["bp=a.gmt", "sets/go_cc.gmt.gz", "s3://bucket/v=2/h.gmt"]
    assert named_groups(given) == {"bp": "a.gmt", "go_cc": given[1], "h": given[2]}
    with pytest.raises(InputError, match="its own name"):
        named_groups(["a/sets.gmt", "b/sets.gmt"])
