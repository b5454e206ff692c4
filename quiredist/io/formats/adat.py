"""SomaScan ADAT: samples in rows, and a column for each aptamer, named by its SeqId."""

import re
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing

from quiredist.errors import InputError, log
from quiredist.io.formats.framed import Row, next_line, number_blocks, opening
from quiredist.io.names import listing, repeats
from quiredist.io.table import Rows, Table
from quiredist.io.text import Delimited, Line, split_cells

_CONTROLS = {"calibrator", "qc", "buffer", "blank"}


def open_adat(address: str) -> Table:
    with opening(address) as lines:
        aptamers, fields, first = _frame(lines, address)
    header = [*fields, *[""] * (first - len(fields)), *aptamers["SeqId"]]
    text = Delimited(address, "\t", header, lines, lines.close)
    blocks = _study_samples(text, fields, first)
    return Table(address, aptamers["SeqId"], blocks, "SampleId", "rows", aptamers)


def gene_symbols(address: str) -> dict[str, str]:
    """A probe map from SeqId to gene. An aptamer for a complex has several, as `A /// B`."""
    with opening(address) as lines, closing(lines):
        aptamers = _frame(lines, address)[0]
    if "EntrezGeneSymbol" not in aptamers:
        raise InputError(f"{address} has no row EntrezGeneSymbol. Give another map (--probes).")
    symbols = (" /// ".join(re.findall(r"[^\s|,]+", cell)) for cell in aptamers["EntrezGeneSymbol"])
    return dict(zip(aptamers["SeqId"], symbols, strict=True))


def _frame(lines: Iterator[Line], address: str) -> tuple[dict[str, list[str]], list[str], int]:
    """What describes the aptamers, the headings of the samples, and the first column of values."""
    while not next_line(lines, address, "^TABLE_BEGIN")[1].startswith("^TABLE_BEGIN"):
        pass
    aptamers: dict[str, list[str]] = {}
    first = 0
    while not (cells := split_cells(next_line(lines, address, "the samples")[1], "\t"))[0]:
        first = next((i for i, cell in enumerate(cells) if cell), 0) + 1
        aptamers[cells[first - 1]] = cells[first:]
    ids = aptamers.get("SeqId", [])
    while ids and not ids[-1]:
        ids.pop()
    fields = [cell for cell in cells[:first] if cell]
    if not ids or "SampleId" not in fields:
        raise InputError(
            f"{address}: the table lacks SeqId or SampleId. Use the file as delivered."
        )
    padded = {name: (row + [""] * len(ids))[: len(ids)] for name, row in aptamers.items()}
    return padded, cells[: cells.index(fields[-1]) + 1], first


def _study_samples(text: Delimited, fields: list[str], first: int) -> Generator[Rows, None, None]:
    kept: list[dict[str, str]] = []
    controls: Counter[str] = Counter()

    def rows() -> Iterator[Row]:
        for number, line in text.lines:
            cells = text.cells(number, line) or []
            sample = dict(zip(fields, cells, strict=False))
            if sample.get("SampleType", "").lower() in _CONTROLS:
                controls[sample["SampleType"]] += 1
            elif sample:
                kept.append(sample)
                yield number, sample["SampleId"], "\n".join([*cells[first:], ""])
        if not kept:
            raise InputError(
                f"{text.source} holds {controls.total():,} controls and no study sample."
            )

    done = 0
    with closing(number_blocks(text, rows(), range(first, len(text.header)))) as blocks:
        for block in blocks:
            samples, done = kept[done : done + len(block.names)], done + len(block.names)
            described = {f: [s[f] for s in samples] for f in fields if f != "SampleId"}
            yield Rows(block.names, block.values, described)
    _report(text.source, kept, controls)


def _report(source: str, kept: list[dict[str, str]], controls: Counter[str]) -> None:
    if repeated := repeats(sample["SampleId"] for sample in kept):
        raise InputError(
            f"{source}: SampleId is repeated: {listing(repeated)}. Give each row its own, and "
            "name the person in another column, so that replicates stay in one fold."
        )
    if controls:
        kinds = ", ".join(f"{n:,} {kind}" for kind, n in sorted(controls.items()))
        log.warning(f"{source}: control samples left out: {controls.total():,} ({kinds}).")
    if flagged := [s["SampleId"] for s in kept if s.get("RowCheck", "").upper() == "FLAG"]:
        log.warning(f"{source}: kept although their RowCheck is FLAG: {listing(flagged)}.")
