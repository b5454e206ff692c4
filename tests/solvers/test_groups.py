import pickle

import numpy as np
import pytest

from quiredist.errors import InputError
from quiredist.solvers.groups import Groups


def test_columns_in_no_set_follow_the_given_groups():
    groups = Groups.of([[3, 0, 3], [], np.array([3, 4], np.uint8)], 6)
    assert [group.tolist() for group in groups] == [[0, 3], [], [3, 4], [1], [2], [5]]
    assert groups.n_given == 3
    assert np.allclose(groups.factors**2, [2, 1, 2, 1, 1, 1])


def test_singletons_and_weights_are_optional():
    groups = Groups.of([[0, 1]], 6, singletons=False, weighting="none")
    assert groups.sizes.tolist() == [2]
    assert groups.factors.tolist() == [1]


def test_a_workers_copy_is_read_only_too():
    copy = pickle.loads(pickle.dumps(Groups.of([[0, 1]], 3)))
    with pytest.raises(ValueError, match="read-only"):
        copy.columns[0] = 2


@pytest.mark.parametrize("members", [[[0, 3]], [[-1]], [[0.5]], [[True, False]], [["A"]], [0, 1]])
def test_anything_but_positions_is_refused(members):
    with pytest.raises(InputError, match="Group 0"):
        Groups.of(members, 3)


def test_groups_among_some_columns_keep_their_numbers_and_factors():
    groups = Groups.of([[5, 1, 3, 1], [], [0, 2], [4, 3]], 7)
    fewer = groups.among(np.array([1, 3, 4, 6]))
    assert [group.tolist() for group in fewer] == [[0, 1], [], [], [1, 2], [3]]
    assert (fewer.factors.tolist(), fewer.n_columns) == (groups.factors.tolist(), 4)
