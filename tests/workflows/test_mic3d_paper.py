import numpy as np
import pandas as pd
import pytest

from quiredist.cohort.simulate import simulate
from quiredist.errors import InputError
from scripts import mic3d_paper


def run(part, out, *options):
    mic3d_paper.main([part, "--out", str(out), "--workers", "1", *map(str, options)])
    lines = (out / f"{part}.md").read_text(encoding="utf-8").splitlines()
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if "|" in line]


@pytest.fixture
def data(tmp_path):
    """Every cohort that the script reads, with an XOR pair as its only signal."""
    cohort = simulate(160, 12, patterns=["xor"]).cohort
    case = (cohort["class"].to_numpy() == "case").astype(int)
    split = np.where(np.arange(160) < 100, "train", "validation")
    columns = {"class": case, "pcr": case, "er_positive": 1 - case, "split": split}
    sheet = pd.DataFrame({"sample": cohort["sample"].to_numpy()} | columns)
    for name in [*mic3d_paper.COHORTS.values(), mic3d_paper.MAQC]:
        folder = tmp_path / "cohorts" / name
        folder.mkdir(parents=True)
        sheet.to_csv(folder / "samples.tsv", sep="\t", index=False)
        for matrix in ("expression.tsv.gz", "expression_probes.tsv.gz"):
            cohort["expression"].to_pandas().T.to_csv(folder / matrix, sep="\t")
    return tmp_path


def test_simulations_find_joint_effects_near_one(tmp_path):
    rows = run("simulations", tmp_path, "--replicates", 2, "--large-replicates", 0)
    assert ["balanced XOR, n = 1,000", "MIC(X1; X2; Y)", "1.0000", "1"] in rows
    joint = [float(row[-1].split()[0]) for row in rows if row[0] in mic3d_paper.FUNCTIONS]
    assert len(joint) == 10
    assert 0.95 < min(joint) <= max(joint) < 1.25
    with pytest.raises(InputError, match="--overwrite"):
        run("simulations", tmp_path)


def test_cohorts_show_the_pair_in_the_synergy_curve(data):
    rows = run("cohorts", data / "out", "--data", data)
    top_two = [float(row[2].rstrip("%")) for row in rows if row[:2] == ["lung", "MIC3D"]]
    assert top_two[0] > 85
    assert (data / "out/curves.png").read_bytes().startswith(b"\x89PNG")


def test_maqc_validates_the_synergic_model(data):
    rows = run("maqc", data / "out", "--data", data)
    aucs = [float(row[5].split()[0]) for row in rows if row[1] == "synergic"]
    assert len(aucs) == 2
    assert min(aucs) > 0.9


def test_missing_cohorts_are_named_before_any_work(tmp_path):
    with pytest.raises(InputError, match="cohorts/prostate_singh"):
        run("cohorts", tmp_path / "out", "--data", tmp_path)
