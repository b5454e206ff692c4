import numpy as np
import pytest

from quiredist.cohort.condition import select_samples
from quiredist.cohort.dataset import make_cohort
from quiredist.errors import InputError

COHORT = make_cohort(
    np.array([[0.1], [0.2], [0.3], [0.4], [0.5]], np.float32),
    list("abcde"),
    ["HLA-A"],
    {
        "CA125": np.array([39.9, 40, 100, 101, np.nan]),
        "home_site": np.array(["New York", "Oslo", "R and D", "Oslo", ""], object),
        "split": np.array(["train", "Validation", "train", "Validation", "train"], object),
        "late": np.array([0, 0, 0, 1, 1]),
    },
)


@pytest.mark.parametrize(
    ("condition", "samples"),
    [
        ("CA125 between 40 and 100", "bc"),
        ("40<=ca125<=100", "bc"),
        ("CA125 >= 40 & CA125 < 1e2", "b"),
        ("100 > CA125", "ab"),
        ("CA125 = 40.0", "b"),
        ("home site == new york", "a"),
        ("home_site in Oslo, 'R and D'", "bcd"),
        ("home_site != Oslo", "ac"),
        ("late or split == train and CA125 > 50", "cde"),
        ("split", "bd"),
        ("HLA-A <= 0.3", "abc"),
        ("sample in a,e", "ae"),
    ],
)
def test_conditions(condition, samples):
    assert "".join(COHORT["sample"].values[select_samples(COHORT, condition)]) == samples


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("", "missing at the end"),
        ("CA126 > 3", "no column or gene is named 'CA126'.*CA125"),
        ("CA125 > high", "'high' is not a number"),
        ("CA125 between 40", "needs 'and'"),
        ("CA125 > 1,5", "did not expect ','"),
        ("split > 3", "holds 'train'"),
        ("split == tset", "never 'tset'.*validation"),
        ("home_site", "say which values"),
        ("split == 'train", "cannot read the '"),
        ("len(CA125) > 3", "no column or gene"),
    ],
)
def test_mistakes_are_named(condition, message):
    with pytest.raises(InputError, match=message):
        select_samples(COHORT, condition)
