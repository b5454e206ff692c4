"""Writes a DataFrame of samples × genes, with one label each, in the formats of the field."""

import gzip
import warnings

import pandas as pd


def _row(*cells):
    return "\t".join(map(str, cells))


def _quoted(cells):
    return [f'"{cell}"' for cell in cells]


def _save(path, lines):
    data = "\n".join([*lines, ""]).encode()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def series_matrix(path, frame, labels, more=(), platform="GPL1"):
    return _save(
        path,
        [
            '!Series_title\t"A test"',
            '!Series_platform_id\t"GPL999"',
            _row("!Sample_geo_accession", *_quoted(frame.index)),
            _row("!Sample_platform_id", *_quoted([platform] * len(frame))),
            _row("!Sample_characteristics_ch1", *_quoted(f"class: {label}" for label in labels)),
            *more,
            "!series_matrix_table_begin",
            _row(*_quoted(["ID_REF", *frame.index])),
            *(_row(f'"{gene}"', *values) for gene, values in frame.items()),
            "!series_matrix_table_end",
        ],
    )


def soft(path, frame, labels, full=False):
    """The samples must be named GSM and a number."""
    lines = ["^DATABASE = Geo", "^DATASET = GDS1", "!dataset_platform = GPL1"]
    lines.append(f"!dataset_sample_count = {len(frame)}")
    for label, names in frame.index.groupby(pd.Index(labels)).items():
        lines += [f"^SUBSET = GDS1_{label}", f"!subset_description = {label}"]
        lines += [f"!subset_sample_id = {','.join(names[::-1])}", "!subset_type = class"]
    extra = ["Gene ID"] * full
    lines += ["!dataset_table_begin", _row("ID_REF", "IDENTIFIER", *frame.index, *extra)]
    lines += [_row(gene, "x", *values, *[7] * full) for gene, values in frame.items()]
    return _save(path, [*lines, "!dataset_table_end"])


def gct(path, frame, labels=None):
    """Version 1.3 with labels, and 1.2 without."""
    sizes, header = frame.shape[::-1], _row("NAME", "Description", *frame.index)
    if labels is None:
        lines = ["#1.2", _row(*sizes), header]
    else:
        lines = ["#1.3", _row(*sizes, 1, 1), header, _row("class", "na", *labels)]
    return _save(path, [*lines, *(_row(gene, 7, *values) for gene, values in frame.items())])


def adat(path, frame, labels):
    blank = [""] * frame.shape[1]
    controls = [_row("C1", kind, "", "", *frame.iloc[0]) for kind in ("QC", "QC", "Buffer")]
    return _save(
        path,
        [
            *("^HEADER", "!Version\t1.2", "^COL_DATA", "^ROW_DATA", "^TABLE_BEGIN"),
            _row("", "", "", "SeqId", *frame.columns),
            _row("", "", "", "EntrezGeneSymbol", *(f"of_{gene}" for gene in frame.columns)),
            _row("SampleId", "SampleType", "class", "", *blank),
            *controls,
            *(
                _row(name, "Sample", label, "", *values)
                for (name, values), label in zip(frame.iterrows(), labels, strict=True)
            ),
        ],
    )


def anndata(frame, labels, kind=lambda values: values):
    from anndata import AnnData

    def names(index):
        return pd.Index(list(index), dtype=object)

    classes = pd.Categorical(labels, names(sorted(set(labels))))
    obs = pd.DataFrame({"class": classes}, names(frame.index))
    with warnings.catch_warnings(action="ignore"):  # about repeated names
        return AnnData(kind(frame.to_numpy()), obs, pd.DataFrame(index=names(frame.columns)))


def h5ad(path, frame, labels, kind=lambda values: values):
    anndata(frame, labels, kind).write_h5ad(path)
    return path


FRAME = pd.DataFrame(
    [[1.5, 0, -666], [2.25, 0, 3], [0, 7.5, 4], [4, 0, 0]],
    ["GSM1", "GSM2", "GSM3", "GSM4"],
    ["p1", "NA", "007"],
    dtype=float,
)
LABELS = ["tumour", "normal", "normal", "tumour"]


def assert_is_the_frame(cohort):
    assert cohort["sample"].values.tolist() == list(FRAME.index)
    assert cohort["gene"].values.tolist() == list(FRAME.columns)
    assert cohort["expression"].values.tolist() == FRAME.to_numpy().tolist()
    assert cohort["class"].values.tolist() == LABELS
