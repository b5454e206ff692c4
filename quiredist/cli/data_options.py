"""Arguments and options shared by every command that takes a cohort."""

from typing import Annotated

import typer

# Addresses are text, not paths: `Path` would turn s3://bucket into s3:/bucket.
Data = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="Expression table (text, Excel, h5ad and others), store or GEO accession.",
    ),
]
Samples = Annotated[
    str | None,
    typer.Option(
        "--samples", metavar="SHEET", help="Sample sheet: one row per sample, matched by name."
    ),
]
Label = Annotated[
    str,
    typer.Option("--label", metavar="COLUMN", help="Column that holds each sample's class."),
]
Positive = Annotated[
    str | None,
    typer.Option(
        "--positive", metavar="VALUE[,VALUE…]", help="Compare these classes with all the rest."
    ),
]
Layer = Annotated[
    str | None,
    typer.Option("--layer", metavar="NAME", help="Matrix of an h5ad file to read in place of X."),
]
Probes = Annotated[
    str | None,
    typer.Option(
        "--probes",
        metavar="MAP|none",
        help="Turn probes, Ensembl or Entrez identifiers into genes: a two-column map, a chip "
        "file or a GEO platform table.",
    ),
]
Where = Annotated[
    str | None,
    typer.Option(
        "--where",
        metavar="CONDITION",
        help="Use only these samples, as in 'tissue == liver and age > 60'.",
    ),
]
Transform = Annotated[
    str | None,
    typer.Option(
        "--transform",
        metavar="log2|log-cpm|none",
        help="Take log2(value + 1), or for raw counts log2(counts per million + 1).",
        show_default="log-cpm for a transcriptome's counts",
    ),
]
TopVariable = Annotated[
    int | None,
    typer.Option("--top-variable", metavar="N", help="Keep the N most variable genes."),
]
Missing = Annotated[
    str,
    typer.Option(
        "--missing",
        metavar="stop|drop|impute",
        help="Genes with missing values; impute takes the gene's mean in the training samples.",
    ),
]
Patients = Annotated[
    str | None,
    typer.Option(
        "--patients",
        metavar="COLUMN|none",
        help="Samples that share a value stay together in folds and permutations.",
        show_default="a column such as patient_id, TCGA barcodes, or copies",
    ),
]
Strata = Annotated[
    str | None,
    typer.Option(
        "--strata",
        metavar="COLUMN|none",
        help="Compare and permute samples only within these batches.",
        show_default="a column such as batch that is tied to the label",
    ),
]
Covariates = Annotated[
    str | None,
    typer.Option(
        "--covariates",
        metavar="COLUMN[,COLUMN…]",
        help="Scans regress these out of every gene, and keep their relation to the label.",
    ),
]
Pseudobulk = Annotated[
    bool, typer.Option("--pseudobulk", help="Sum each patient's counts within each class first.")
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace what quiredist wrote at --out before.")
]
