"""Tables that give the gene for each identifier of a network."""

import re
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass

from quiredist.errors import InputError
from quiredist.io.names import listing
from quiredist.io.text import open_text_table

STRING_TAXON = re.compile(r"^(\d+)\.(?=.)")  # as in 9606.ENSP00000000233
_SYMBOL = re.compile(r"symbol|(preferred|gene)[ _.]?name", re.IGNORECASE)


def _bare(identifier: str) -> str:
    """Without STRING's taxon or Ensembl's version."""
    return re.sub(r"^(ENS\w+)\.\d+$", r"\1", STRING_TAXON.sub("", identifier))


@dataclass(frozen=True)
class IdentifierMap:
    source: str
    rows: list[list[str]]  # the first may be a header

    def genes_of(self, names: list[str], network: str) -> list[str]:
        """The gene of each name, or '' where there is none or more than one.

        The column that holds most of the names is the one to translate from.
        """
        keys = [_bare(name) for name in names]
        columns = list(zip(*self.rows, strict=True))
        bare = [[_bare(cell) for cell in column] for column in columns]
        hits = [len(set(keys).intersection(column)) for column in bare]
        if not max(hits):
            raise InputError(
                f"{self.source} holds no identifier of {network}. The network's are like "
                f"{listing(names[:3])}; the map's like {listing(self.rows[-1])}."
            )
        start = hits.index(max(hits))
        others = [i for i in range(len(columns)) if i != start]
        if len(others) > 1:
            others = [i for i in others if _SYMBOL.search(columns[i][0])]
        if len(others) != 1:
            raise InputError(
                f"{self.source}: which of {listing(self.rows[0])} holds the genes? Keep two "
                "columns, or head one 'symbol'. From STRING, use protein.info, not the aliases."
            )
        genes = defaultdict(set)
        for key, gene in zip(bare[start], columns[others[0]], strict=True):
            if gene not in ("", "-", "NA", "#N/A"):
                genes[key].add(gene)
        return [min(genes[key]) if len(genes[key]) == 1 else "" for key in keys]


def read_identifier_map(address: str) -> IdentifierMap:
    with closing(open_text_table(address)) as table:
        rows = [table.cells(number, line, pad=True) for number, line in table.lines]
    return IdentifierMap(address, [table.header, *filter(None, rows)])
