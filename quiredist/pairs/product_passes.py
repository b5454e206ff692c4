"""Runs the lasso's passes over all pairs as tile tasks."""

from collections.abc import Callable
from copy import copy
from itertools import chain

from quiredist.engine.runner import Runner, Task
from quiredist.runs.codec import fingerprint, storable
from quiredist.solvers.lasso.search import Found, MapTiles, PairTable, TileQuery

storable(Found)


def tile_mapper(runner: Runner) -> MapTiles:
    """The `map_tiles` of `lasso_path`. Several threads of the driver may use it at once.

    Never call it from inside one of the runner's tasks: that task would wait for its own thread.
    """
    quiet = copy(runner)
    quiet.progress = False  # a fit makes dozens of passes

    def for_one_fit(table: PairTable) -> Callable[[list[TileQuery]], list[Found]]:
        shared = quiet.share(table)
        is_kept = quiet.journal.ledger is not None
        genes = is_kept and fingerprint(table.z, table.genes, table.shifts, table.n_genes)

        def one_pass(queries: list[TileQuery]) -> list[Found]:
            tasks = [Task(i, _search, (shared, *query)) for i, query in enumerate(queries)]
            name = fingerprint(genes, *chain(*queries)) if is_kept else None
            return quiet.map(tasks, "Checking pairs", name)

        return one_pass

    return for_one_fit


def _search(table: PairTable, *query: object) -> Found:
    return table.search(TileQuery._make(query))
