"""Models as JSON. docs/model-format.md is the specification."""

import hashlib
import json
import os
import re
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from quiredist import __version__
from quiredist.cohort.preparation.fitted import Preparation, Steps
from quiredist.cohort.preparation.transform import LOG_CPM
from quiredist.errors import InputError
from quiredist.io.names import are_positions
from quiredist.io.text import locate, open_text
from quiredist.models.model import ClassModel, Model
from quiredist.models.scorers.grids import GridScorer
from quiredist.models.scorers.linear import LinearScorer
from quiredist.models.scorers.svc import SvcScorer
from quiredist.stats.calibration import Calibration

FORMAT = "quiredist-model"
FORMAT_VERSION = 1
MODEL = "model.json"
SCORERS: dict[str, Any] = {
    SvcScorer.kind: SvcScorer,
    LinearScorer.kind: LinearScorer,
    GridScorer.kind: GridScorer,
}
COPY_NUMBER = re.compile(r"#\d+$")  # as `read` gives to genes that share a name


def to_json(model: Model) -> dict[str, Any]:
    """Only the genes that the model uses are kept."""
    means, spreads = model.preparation.means, model.preparation.spreads
    probes = [None] * len(model.genes) if model.probes is None else model.measured_as
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": f"quiredist {__version__}",
        "method": model.method,
        "classes": list(model.classes),
        "where": model.steps.where,
        "transform": model.steps.transform,
        "missing": model.preparation.missing,
        "top_variable": model.steps.top_variable,
        "models": [
            {
                "class": model.classes[part.target],
                "tuned": part.tuned,
                "calibration": asdict(part.calibration),
                "kind": part.scorer.kind,
                **part.scorer.to_json(model.genes),
            }
            for part in model.parts
        ],
        "genes": {
            str(model.genes[g]): {
                "mean": float(means[g]),
                "spread": float(spreads[g]),
                "probe": probes[g],
            }
            for g in model.used_genes
        },
        "repeated_names": model.repeated_names or _repeated_names(model),
        "library": model.library,
        "summed_by": list(model.summed_by),
        "unnamed_columns": _unnamed_columns(model),
    }


def from_json(record: Any, source: str = "The model") -> Model:
    """A model whose `genes` are just those that it uses."""
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise InputError(f"{source} is not a model. Give the {MODEL} that `quiredist fit` wrote.")
    if record.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"{source} has format version {record.get('format_version')!r}, and this quiredist "
            f"reads version {FORMAT_VERSION}. Upgrade quiredist."
        )
    try:
        return _model(record)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        problem = f"{error} is absent or unknown" if isinstance(error, KeyError) else error
        raise InputError(f"{source} is damaged: {problem}. Copy or fit it again.") from error


def read_model(path: str | os.PathLike[str]) -> Model:
    """From a model file, or the result folder of `fit`."""
    address = os.fspath(path)
    files, place = locate(address)
    if files.isdir(place):
        address = f"{address.rstrip('/')}/{MODEL}"
    with open_text(address) as file:
        start = file.read(4096)
        if not start.lstrip().startswith("{"):  # without reading on: it may be a whole cohort
            return from_json(None, address)
        text = start + file.read()
    try:
        record = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{address} is not valid JSON ({error}). Copy or fit it again.") from error
    return from_json(record, address)


def order_digest(genes: Sequence[str] | np.ndarray) -> str:
    """Equal for two matrices whose genes come in the same order, however copies were numbered."""
    names = "\n".join(COPY_NUMBER.sub("", gene) for gene in genes)
    return hashlib.sha256(names.encode()).hexdigest()


def _unnamed_columns(model: Model) -> int | None:
    if model.is_from_file:
        return model.unnamed_columns
    return len(model.columns) if are_positions(model.columns) else 0


def _repeated_names(model: Model) -> dict[str, Any] | None:
    names, used = model.columns, model.column_of_gene[model.used_genes]
    positions = {str(names[c]): int(c) for c in used if COPY_NUMBER.search(names[c])}
    return {"order_sha256": order_digest(names), "positions": positions} if positions else None


def _model(record: dict[str, Any]) -> Model:
    json.dumps(record, allow_nan=False)  # refuses NaN and infinity, wherever they are
    classes, genes = tuple(map(str, record["classes"])), list(record["genes"])
    positions = {gene: g for g, gene in enumerate(genes)}
    codes = {name: code for code, name in enumerate(classes)}
    means, spreads = (
        np.array([float(gene[key]) for gene in record["genes"].values()])
        for key in ("mean", "spread")
    )
    parts = tuple(
        ClassModel(
            codes[part["class"]],
            SCORERS[part["kind"]].from_json(part, positions),
            Calibration(*(float(part["calibration"][key]) for key in ("slope", "offset"))),
            dict(part["tuned"]),
        )
        for part in record["models"]
    )
    targets = [1] if len(classes) == 2 else list(range(max(len(classes), 2)))
    if [part.target for part in parts] != targets:
        raise ValueError("its models do not match its classes")
    if repeated := record["repeated_names"]:
        places = {gene: int(place) for gene, place in repeated["positions"].items()}
        repeated = {"order_sha256": repeated["order_sha256"], "positions": places}
    steps = Steps(*(record[key] for key in ("where", "transform", "missing", "top_variable")))
    probes = [gene["probe"] for gene in record["genes"].values()]
    library = None
    if steps.transform == LOG_CPM:
        library = {name: float(share) for name, share in record["library"].items()}
    return Model(
        str(record["method"]),
        genes,
        classes,
        Preparation(means, spreads, steps.missing),
        parts,
        repeated,
        steps,
        list(map(str, probes)) if any(probes) else None,
        library,
        tuple(map(str, record.get("summed_by", ()))),
        None if (width := record.get("unnamed_columns")) is None else int(width),
        is_from_file=True,
    )
