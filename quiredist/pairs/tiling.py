"""How the pairs of a scan are cut into tiles, and tiles grouped into units of work.

Both follow from the problem alone, never from the machine or the workers.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

LANES = 16  # kernels vectorise over genes in multiples of this
MAX_SIDE = 1024  # 8 MB of scores
MAX_GPU_SIDE = 2048  # scores stay on the device, and a launch wants a great many
BLOCK_BYTES = 48 * 2**20
TILE_SECONDS = (0.02, 0.3)
UNIT_SECONDS = (0.05, 2.0)  # long enough for a scheduler, short enough to lose
UNITS_WANTED = 512


@dataclass(frozen=True)
class Tile:
    """Positions in the scan's gene order. Its pairs are those with row < column."""

    rows: range
    columns: range

    @property
    def on_diagonal(self) -> bool:
        return self.rows.start == self.columns.start


@dataclass(frozen=True)
class Tiling:
    """The first `n_rows` of `n_genes` genes against every later gene, numbered row by row."""

    n_genes: int
    n_rows: int
    side: int

    @property
    def n_pairs(self) -> int:
        return self.n_rows * self.n_genes - self.n_rows * (self.n_rows + 1) // 2

    @property
    def n_tiles(self) -> int:
        return self._tiles_above(math.ceil(self.n_rows / self.side))

    def tile(self, number: int) -> Tile:
        row_blocks = range(math.ceil(self.n_rows / self.side))
        row = bisect_right(row_blocks, number, key=self._tiles_above) - 1
        column = row + number - self._tiles_above(row)
        return Tile(self._block(row, self.n_rows), self._block(column, self.n_genes))

    def units(self, seconds_per_pair: float) -> Iterator[range]:
        """Runs of tile numbers. Neighbours share their rows, so prepared blocks are reused."""
        total = self.n_pairs * seconds_per_pair
        seconds = min(max(total / UNITS_WANTED, UNIT_SECONDS[0]), UNIT_SECONDS[1])
        length = max(1, round(seconds * self.n_tiles / total))
        for start in range(0, self.n_tiles, length):
            yield range(start, min(start + length, self.n_tiles))

    def pairs_in(self, unit: range) -> int:
        pairs = 0
        for tile in map(self.tile, unit):
            pairs += len(tile.rows) * len(tile.columns)
            pairs -= tile.on_diagonal * len(tile.rows) * (len(tile.rows) + 1) // 2
        return pairs

    def _tiles_above(self, row_block: int) -> int:
        return row_block * math.ceil(self.n_genes / self.side) - row_block * (row_block - 1) // 2

    def _block(self, block: int, end: int) -> range:
        return range(block * self.side, min((block + 1) * self.side, end))


def tile_side(
    n_genes: int, seconds_per_pair: float, bytes_per_gene: int, on_gpu: bool = False
) -> int:
    """The largest side that fits the time and memory budgets and leaves tiles for every core."""
    shortest, longest = (math.sqrt(seconds / seconds_per_pair) for seconds in TILE_SECONDS)
    wanted = 2 ** round(math.log2(max(shortest, n_genes / 16)))  # small tiles are much overhead
    side = min(wanted, longest, BLOCK_BYTES / bytes_per_gene)
    side = min(side, MAX_GPU_SIDE if on_gpu else MAX_SIDE)
    return max(LANES, 2 ** int(math.log2(max(side, 1))))
