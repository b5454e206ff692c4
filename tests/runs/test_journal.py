import numpy as np
import pytest

from quiredist.runs.journal import Journal, Ledger, Reduction


def test_places_are_known_in_any_order_and_take_no_room_once_contiguous():
    done, seen = Reduction(None), set()
    for place in np.random.default_rng(0).permutation(50).tolist():
        done.mark(place, 2.0)
        seen.add(place)
        assert {each for each in range(60) if done.has(each)} == seen
    assert (done.first_missing, done.later, done.cost) == (50, set(), 100)


def test_a_merge_cut_short_is_never_saved():
    ledger, state = Ledger({}), [1]

    def interrupted_merge():
        with ledger.changing("sum", state):
            state.append("half")
            raise KeyboardInterrupt

    with ledger.changing("sum", state):
        pass
    ledger.snapshot()
    with ledger.changing("sum", state):
        state.append(2)
    with pytest.raises(KeyboardInterrupt):
        interrupted_merge()
    assert Ledger(ledger.snapshot()).get("sum") == [1]


def test_steps_are_forgotten_once_their_result_is_known():
    ledger = Ledger({})
    journal = Journal(ledger)
    journal.within("ab").remember("step", lambda: 0)
    assert journal.remember("a", lambda: journal.within("a").remember("step", lambda: 3) + 1) == 4
    assert set(ledger.snapshot()) == {"a", "ab/step"}
    assert Journal(Ledger(ledger.snapshot())).remember("a", pytest.fail) == 4
