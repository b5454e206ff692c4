from dataclasses import replace

import numpy as np
import pytest

import quiredist as qd
from quiredist.results.answers import answers
from quiredist.results.stages import Stages


@pytest.mark.parametrize(("q", "verdict"), [(0.02, "Yes, 1 pair."), (0.03, "Not clearly")])
def test_two_scans_share_the_error_rate(q, verdict):
    x = np.random.default_rng(0).normal(size=(80, 4))
    found = qd.scan(x, 1 * (x[:, 0] * x[:, 1] > 0), score="binary", top=1, progress=False)
    found = replace(found, pairs=found.pairs.assign(q_value=q))
    assert answers(Stages(found))[0].verdict == "Yes, 1 pair."
    assert answers(Stages(found, interactions=found))[0].verdict.startswith(verdict)
