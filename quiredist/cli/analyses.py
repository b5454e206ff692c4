"""The commands that analyse a labelled cohort."""

from dataclasses import replace
from typing import Annotated

import typer

import quiredist as qd
from quiredist.cli.flags import Data, Interface, Label, OutFolder
from quiredist.cli.knowledge import KnowledgeFlags
from quiredist.options.commands import EvaluateOptions, FitOptions, RunOptions, ScanOptions
from quiredist.options.shared import Cores, Overwriting


def demo_command(
    out: OutFolder = "demo",
    inputs_only: Annotated[
        bool,
        typer.Option("--inputs-only", help="Only write the simulated study, as example files."),
    ] = False,
    *,
    writing: Overwriting,
    cores: Cores,
) -> None:
    """Run a whole study of a simulated cohort, and say which planted pairs were recovered."""
    from quiredist.workflows.demo import demo, write_example

    if inputs_only:
        typer.echo(f"{out} holds {', '.join(write_example(out, cores.seed, writing.overwrite))}.")
    else:
        typer.echo(demo(out, **vars(writing), **vars(cores)))


def run_command(
    data: Data,
    label: Label,
    out: OutFolder,
    *,
    chosen: RunOptions,
    known: KnowledgeFlags,
    interface: Interface = None,
) -> None:
    """Take a cohort to a finished study: scan, evaluation, final model and report."""
    typer.echo(repr(qd.run(data, label, out=out, **vars(chosen) | known.read())))


def scan_command(
    data: Data,
    label: Label,
    out: OutFolder,
    *,
    chosen: ScanOptions,
    genes_file: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Like --genes, with one name on each line.",
            rich_help_panel=ScanOptions.panel,
        ),
    ] = None,
    interface: Interface = None,
) -> None:
    """Score every gene pair for synergy with the class, and say which stand out from chance."""
    if genes_file is not None:
        from quiredist.io.formats.gene_list import read_gene_list
        from quiredist.io.names import split_names

        chosen = replace(chosen, genes=split_names(chosen.genes or "") + read_gene_list(genes_file))
    result = qd.scan(data, label, out=out, **vars(chosen))
    typer.echo(f"{result.summary}\nResults are in {out}; start with pairs.tsv.")


def fit_command(
    data: Data,
    label: Label,
    out: OutFolder,
    *,
    chosen: FitOptions,
    known: KnowledgeFlags,
    interface: Interface = None,
) -> None:
    """Fit a small model of genes and gene pairs to all labelled samples."""
    result = qd.fit(data, label, out=out, **vars(chosen) | known.read())
    typer.echo(f"{result.summary}\nResults are in {out}; start with terms.tsv.")


def evaluate_command(
    data: Data,
    label: Label,
    out: OutFolder,
    *,
    chosen: EvaluateOptions,
    known: KnowledgeFlags,
    interface: Interface = None,
) -> None:
    """Compare how well methods predict unseen samples, and say whether interactions help."""
    result = qd.evaluate(data, label, out=out, **vars(chosen) | known.read())
    typer.echo(f"{result.text}\nResults are in {out}; start with summary.tsv.")
