"""The long part of a scan: its pairs, its null and its permutations, as one stream of tasks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quiredist.cohort.design import Design
from quiredist.engine.runner import Runner, Task
from quiredist.pairs.blocks import GeneBlocks
from quiredist.pairs.sweep import Sweep, Tally, best_merit_of_unit, mend_unit, pairs_of, tally_unit
from quiredist.pairs.top_pairs import TopPairs
from quiredist.runs.codec import storable
from quiredist.scores.null import (
    NullPlan,
    NullTask,
    permuted_labels,
    run_leading_task,
    run_null_task,
)
from quiredist.scores.pair_score import PairScore
from quiredist.stats.histogram import Histogram
from quiredist.stats.significance import Significance

_LEADING_GENES, _LEADING_TASKS, _LEADING_DRAWS = 32, 10, 10
_HOPELESS_Q = 0.5


@dataclass(eq=False)
class Outcome:
    observed: Tally
    null: Histogram
    best_merits: NDArray[np.float64]  # of each permuted scan

    def merge(self, key: tuple[Any, Any], result: Any) -> None:
        name = key[0]
        if name == "observed":
            self.observed.merge(result)
        elif name == "null":
            self.null += result
        else:
            self.best_merits[name] = max(self.best_merits[name], result)


storable(Outcome)


@dataclass(frozen=True, eq=False)
class Passes:
    """Task keys are (pass, part); a pass is "observed", "null" or a permutation's number."""

    sweep: Sweep
    null_plan: NullPlan
    n_permutations: int
    design: Design
    sample_order: NDArray[np.intp]
    seed: int
    seconds_per_pair: float

    @property
    def layout(self) -> str:
        """Together with the run's parameters, this settles which task is which."""
        tiling = self.sweep.tiling
        unit = len(next(tiling.units(self.seconds_per_pair)))
        return f"tiles of {tiling.side} genes, {unit} to a task, {len(self.null_plan.tasks)} nulls"

    def run(self, runner: Runner, shared_blocks: Any) -> Outcome:
        """A run with several scans gives each a runner `within` a name of its own."""
        n_scores = self.sweep.tiling.n_pairs * (1 + self.n_permutations) + self.null_plan.n_scores
        best_merits = np.full(self.n_permutations, -np.inf)
        empty = Outcome(Tally(TopPairs(self.sweep.top)), Histogram(), best_merits)
        tasks, total = self._tasks(shared_blocks), n_scores * self.seconds_per_pair
        return runner.reduce(self.layout, tasks, empty, Outcome.merge, "Scanning", total)

    def significance(
        self,
        runner: Runner,
        shared_blocks: Any,
        outcome: Outcome,
        score: PairScore,
        name_ranks: NDArray[np.int64],
    ) -> Significance:
        """Unless labels are permuted freely, the best pairs also get a null of their own.

        A pair that follows a batch or a covariate scores high under every permutation. The null
        samples only a tenth of the pairs, and so would usually miss it.
        """
        against = partial(
            Significance,
            outcome.observed.histogram,
            outcome.null,
            smallest_p=self.design.smallest_p,
            redundant=self.sweep.redundant,
            chi_squared=score.chi_squared(self.design.labels),
        )
        sampled = against()
        if self.design.is_plain or not sampled.n_significant(_HOPELESS_Q):
            return sampled
        members = pairs_of(name_ranks, outcome.observed.top.best_first()[1]).ravel()
        genes = members[np.sort(np.unique(members, return_index=True)[1])[:_LEADING_GENES]]
        is_chosen = genes < self.sweep.tiling.n_rows
        scanned = np.triu(is_chosen | is_chosen[:, None], 1)
        shared = shared_blocks, genes, scanned, self.design
        tasks = [Task(i, _leading, (*shared, (self.seed, i))) for i in range(_LEADING_TASKS)]
        own = sum(runner.map(tasks, "Testing the best pairs", "leading pairs"), Histogram())
        return against(leading=(own, _LEADING_TASKS * _LEADING_DRAWS))

    def mend_scores(self, runner: Runner, shared_blocks: Any) -> None:
        """Checkpoints say which tiles were written, not that they are still there."""
        if not self.sweep.scores_address:
            return
        tasks = self.sweep.tasks("mend", mend_unit, shared_blocks, self.seconds_per_pair)
        total = self.sweep.tiling.n_pairs * self.seconds_per_pair
        for _ in runner.run(tasks, "Checking the stored scores", total):
            pass

    def _tasks(self, blocks: Any) -> Iterator[Task]:
        # The null goes first: its tasks are the longer ones, and short ones finish more evenly.
        for draws in self.null_plan.tasks:
            args = (blocks, draws, self.design)
            yield Task(("null", draws.index), _null, args, draws.n_scores * self.seconds_per_pair)
        yield from self.sweep.tasks("observed", tally_unit, blocks, self.seconds_per_pair)
        for number in range(self.n_permutations):
            labels = permuted_labels(self.design, number, order=self.sample_order, seed=self.seed)
            permuted = replace(self.sweep, labels=labels, top=1, scores_address=None)
            yield from permuted.tasks(number, best_merit_of_unit, blocks, self.seconds_per_pair)


def _null(blocks: GeneBlocks, draws: NullTask, design: Design) -> Histogram:
    return run_null_task(draws, blocks.score, blocks.values(draws.genes), design)


def _leading(
    blocks: GeneBlocks,
    genes: NDArray[np.intp],
    scanned: NDArray[np.bool_],
    design: Design,
    stream: tuple[int, int],
) -> Histogram:
    values = blocks.values(genes)
    return run_leading_task(blocks.score, values, scanned, design, _LEADING_DRAWS, stream)
