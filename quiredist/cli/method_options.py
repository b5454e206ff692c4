"""Options of the commands that fit models."""

METHODS_HELP = (
    "auto (a blend, for the best prediction), quire, quire+synergy (scans all pairs), "
    "genome-wide, lasso, ridge, ogl, svm, mic-svc, synergy-svc, combined-svc, mrmr-svc, "
    "rfe-svc or tsg-svc. Settings follow a colon, as in "
    "quire:m=100:centred, quire:genes-only, quire:genes-edges, quire:logistic, quire:sets=bp "
    "or quire:wide; docs/models.md lists them."
)
