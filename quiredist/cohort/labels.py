"""Class labels and other per-sample columns, checked before any long work."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from pandas.api.types import is_list_like

from quiredist.cohort.condition import rows_where
from quiredist.cohort.dataset import UNNAMED_KEY, annotation_names
from quiredist.cohort.polarity import is_first_positive
from quiredist.cohort.reading.layout import is_label
from quiredist.cohort.reading.read import read
from quiredist.cohort.sheet import match_samples, typed
from quiredist.errors import InputError, log
from quiredist.io.arrow import as_pandas
from quiredist.io.names import as_text, column_key, listing

MIN_CLASS_SIZE = 3
_FEW_NUMBERS = 10  # a numeric column with more values may be a measurement


@dataclass(frozen=True, eq=False)
class Labelled:
    cohort: xr.Dataset  # only the samples that have a label
    codes: np.ndarray  # each sample's position in `classes`
    classes: tuple[str, ...]  # of two, the second is the positive one
    n_unlabelled: int
    name: str | None  # of the label's column
    whole: xr.Dataset  # as it was read
    rows: np.ndarray  # of the samples in `whole`

    def other_columns(self) -> list[str]:
        return [name for name in annotation_names(self.cohort) if not is_label(name, self.name)]

    def column(self, column: Any) -> np.ndarray:
        """By name, or given for every sample: numbers (NaN if missing), or text ('' if missing)."""
        what = _title(column, "The annotation")
        n_given = None if isinstance(column, str | dict | pd.Series) else np.shape(column)[:1]
        if isinstance(column, str) or n_given == (len(self.rows),) != (self.whole.sizes["sample"],):
            return _column(self.cohort, column, what)
        return _column(self.whole, column, what, self.rows)

    def complete_column(self, column: Any, among: np.ndarray) -> np.ndarray:
        """The values of the samples marked in `among`, none of which may lack one."""
        values = self.column(column)[among]
        if (missing := is_missing(values)).any():
            raise InputError(
                f"{_title(column, 'The annotation')} has no value for "
                f"{listing(self.cohort['sample'].values[among][missing])}. "
                "Fill it in, or leave those samples out of the sample sheet."
            )
        return values

    def having(self, kept: np.ndarray, what: str) -> Self:
        """Without the samples that lack `what`."""
        if kept.all():
            return self
        _note_left_out(self.cohort, kept, f"lack {what}")
        _check_classes(self.codes[kept], self.classes, f"Among samples with {what}, the label")
        return self.merged(self.cohort.isel(sample=kept), np.flatnonzero(kept))

    def merged(self, cohort: xr.Dataset, rows: np.ndarray) -> Self:
        """Another cohort, whose samples stand for these `rows` of ours."""
        return replace(self, cohort=cohort, codes=self.codes[rows], rows=self.rows[rows])


def labelled(data: Any, label: Any, positive: Any = None, where: str | None = None) -> Labelled:
    """Pair a cohort with its classes, leaving out the samples that have none.

    `data` is anything that `read` takes. `label` is a column name, or one label per sample.
    `positive` is a value, a list or "a,b": those become class 1 and the rest class 0.
    `where` is a condition that the samples must meet.
    """
    cohort = whole = read(data, label=label)
    what = _title(label, "The label")
    values, rows = _column(cohort, label, what), np.arange(whole.sizes["sample"])
    if where is not None:
        rows = rows_where(cohort, where)
        cohort, values = cohort.isel(sample=rows), values[rows]
    known = ~is_missing(values)
    if not known.any():
        raise InputError(f"{what} is empty for every sample. Choose another column.")

    distinct, codes = np.unique(values[known], return_inverse=True)
    classes = tuple(as_text(value) for value in distinct)
    _refuse_continuous(distinct, len(codes), what)
    cohort = _without_copy(cohort, _name(label), known, codes)
    if positive is not None:
        codes, classes = _against_the_rest(codes, classes, positive, what)
    elif len(classes) == 2 and distinct.dtype == object and is_first_positive(*classes):
        codes, classes = 1 - codes, classes[::-1]
    _check_classes(codes, classes, what)

    if not known.all():
        _note_left_out(cohort, known, "have no label")
        cohort = cohort.isel(sample=np.flatnonzero(known))
    n_unlabelled = int((~known).sum())
    return Labelled(
        cohort, codes.astype(np.int64), classes, n_unlabelled, _name(label), whole, rows[known]
    )


def _note_left_out(cohort: xr.Dataset, kept: np.ndarray, reason: str) -> None:
    log.warning(
        f"{(~kept).sum():,} of {len(kept):,} samples {reason} and are left out: "
        f"{listing(cohort['sample'].values[~kept])}."
    )


def _name(column: Any) -> str | None:
    name = column if isinstance(column, str) else getattr(column, "name", None)
    return name if isinstance(name, str) else None


def _title(column: Any, otherwise: str) -> str:
    return otherwise if (name := _name(column)) is None else f"Column {name!r}"


def _without_copy(
    cohort: xr.Dataset, name: str | None, known: np.ndarray, codes: np.ndarray
) -> xr.Dataset:
    """Leave out a gene that is the label: it has the label's name, and one value in each class."""
    genes = cohort["gene"].values
    for column in [i for i, gene in enumerate(genes) if is_label(gene, name)]:
        levels = pd.factorize(cohort["expression"].isel(gene=column).values[known])[0]
        if np.array_equal(levels, pd.factorize(codes)[0]):
            log.warning(f"{genes[column]!r} in the matrix is the label, and so is no gene.")
            return cohort.isel(gene=np.delete(np.arange(len(genes)), column))
    return cohort


def is_missing(values: np.ndarray) -> np.ndarray:
    return values == "" if values.dtype == object else np.isnan(values)


def _column(
    cohort: xr.Dataset, column: Any, what: str, rows: np.ndarray | slice = slice(None)
) -> np.ndarray:
    if column is None or isinstance(column, str):
        cells: Any = cohort[_find_column(cohort, column)].values
    else:
        cells = _per_sample(cohort, column, what)
    values = typed(as_text(cell) for cell in np.asarray(cells, dtype=object)[rows])
    return _one_spelling(values, what) if values.dtype == object else values


def _find_column(cohort: xr.Dataset, name: str | None) -> str:
    columns = annotation_names(cohort)
    if name is not None and name in columns:
        return name
    wanted = column_key(name).casefold()
    alike = [column for column in columns if column_key(column).casefold() == wanted]
    if len(alike) == 1:
        return alike[0]
    problem = "No column was chosen (--label)" if name is None else f"There is no column {name!r}"
    if any(is_label(gene, name) for gene in cohort["gene"].values):
        raise InputError(
            f"{name!r} is read as a gene. If it describes the samples, move it from the matrix "
            "to a sample sheet (--samples)."
        )
    if not columns:
        raise InputError(f"{problem}: the data has no annotations. Add a sample sheet (--samples).")
    raise InputError(f"{problem}. The columns are: {listing(columns, 100)}.")


def _per_sample(cohort: xr.Dataset, given: Any, what: str) -> Iterable[object]:
    if isinstance(given, xr.DataArray) and given.dims == ("sample",) and "sample" in given.coords:
        given = given.to_series()
    if isinstance(given := as_pandas(given), pd.DataFrame) and given.shape[1] == 1:
        given = given.iloc[:, 0]
    if isinstance(given, dict):
        given = pd.Series(given)
    values = np.asarray(given, dtype=object)
    if isinstance(given, pd.Series) and not cohort.attrs.get(UNNAMED_KEY):
        samples = [as_text(name) for name in cohort["sample"].values]
        names = [as_text(name) for name in given.index]
        if set(names).isdisjoint(samples):
            raise InputError(
                f"{what} is a Series indexed by {listing(names, 3)}, but the samples are "
                f"{listing(samples, 3)}. Index it by sample name, or pass .to_numpy() if it is "
                "in the samples' order."
            )
        rows = match_samples(samples, names, "the matrix", "the Series")
        return [values[row] if row >= 0 else None for row in rows]
    n_samples = cohort.sizes["sample"]
    if values.shape not in ((n_samples,), (n_samples, 1)):
        raise InputError(
            f"{what} has shape {values.shape}, but there are {n_samples:,} samples. "
            "Give one value per sample, and the matrix as samples × genes."
        )
    return values.ravel()


def _fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _one_spelling(values: np.ndarray, what: str) -> np.ndarray:
    """Tumor, tumor and TUMOR all become whichever is most common."""
    counts = Counter(values)
    spelling: dict[str, str] = {}
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        spelling.setdefault(_fold(text), text)
    if merged := [text for text in counts if spelling[_fold(text)] != text]:
        log.warning(f"{what}: letter case and spacing are ignored in {listing(merged)}.")
    return np.array([spelling[_fold(text)] for text in values], dtype=object)


def _refuse_continuous(distinct: np.ndarray, n_samples: int, what: str) -> None:
    if distinct.dtype == object or len(distinct) <= 2:
        return
    fractional = (distinct != distinct.round()).any()
    sparse = len(distinct) * MIN_CLASS_SIZE > n_samples
    many = len(distinct) > _FEW_NUMBERS
    gapped = (np.diff(distinct) != 1).any()  # class numbers run on without gaps
    if (fractional and sparse) or (many and (sparse or gapped)):
        raise InputError(
            f"{what} looks continuous: {len(distinct):,} different numbers from "
            f"{distinct[0]:g} to {distinct[-1]:g}. Cut it into classes, or choose another column."
        )


def _against_the_rest(
    codes: np.ndarray, classes: tuple[str, ...], positive: Any, what: str
) -> tuple[np.ndarray, tuple[str, ...]]:
    code_of = {_fold(name): code for code, name in enumerate(classes)}
    if isinstance(positive, str) and _fold(positive) not in code_of:
        positive = positive.split(",")
    wanted = [as_text(value) for value in (positive if is_list_like(positive) else [positive])]
    if unknown := [value for value in wanted if _fold(value) not in code_of]:
        raise InputError(
            f"{what} has no value {listing(unknown)} (--positive). "
            f"Its values are: {listing(classes, 30)}."
        )
    chosen = sorted({code_of[_fold(value)] for value in wanted})
    rest = [name for code, name in enumerate(classes) if code not in chosen]
    if not rest or not chosen:
        raise InputError(f"{what}: --positive must name some of {listing(classes, 30)}, not all.")
    name = ",".join(classes[code] for code in chosen)
    return np.isin(codes, chosen), (rest[0] if len(rest) == 1 else f"not {name}", name)


def _check_classes(codes: np.ndarray, classes: tuple[str, ...], what: str) -> None:
    if len(classes) < 2:
        raise InputError(
            f"{what} has only one class, {classes[0]!r}. Choose a column with two or more."
        )
    sizes = zip(classes, np.bincount(codes, minlength=len(classes)), strict=True)
    if small := [name for name, size in sizes if size < MIN_CLASS_SIZE]:
        raise InputError(
            f"{what} has classes that are too small, with fewer than {MIN_CLASS_SIZE} samples: "
            f"{listing(small)}. Check their spelling, leave those labels empty, or merge "
            "classes with --positive."
        )
