"""Find gene pairs that together tell classes of patients apart."""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

# Loaded on first use, so that `import quiredist` and `quiredist --help` stay instant.
_MODULE_OF = {
    "InputError": "errors",
    "InteractionLasso": "models.interaction_lasso",
    "Job": "workflows.job",
    "JobError": "errors",
    "job": "workflows.job",
    "submit": "workflows.job_submit",
    "QuireClassifier": "models.classifier",
    "FSelector": "models.selectors",
    "MicSelector": "models.selectors",
    "MrmrSelector": "models.selectors",
    "RfeSelector": "models.selectors",
    "SynergySelector": "models.selectors",
    "TsgSelector": "models.selectors",
    "overlaps": "models.overlaps",
    "enrich": "workflows.enrich",
    "evaluate": "workflows.evaluate",
    "fit": "workflows.fit",
    "OverlappingGroupLasso": "models.group_lasso",
    "mic": "scores.single_pair",
    "mic3d": "scores.single_pair",
    "predict": "workflows.predict",
    "read": "data.read",
    "read_gene_sets": "data.gene_sets",
    "read_network": "data.network",
    "run": "workflows.run",
    "scan": "workflows.scan",
    "write_report": "workflows.report",
}
__all__ = sorted([*_MODULE_OF, "plots"])


def __getattr__(name: str) -> Any:
    if name == "plots":
        return import_module(f"{__name__}.report.plots")
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
