"""The `quiredist` command."""

import atexit
import gc
import logging
import sys
from typing import Annotated

import typer

from quiredist import __version__
from quiredist.cli.cancel import cancel_command
from quiredist.cli.demo import demo_command
from quiredist.cli.enrich import enrich_command
from quiredist.cli.evaluate import evaluate_command
from quiredist.cli.fit import fit_command
from quiredist.cli.import_ import import_command
from quiredist.cli.info import info_command
from quiredist.cli.predict import predict_command
from quiredist.cli.report import report_command
from quiredist.cli.run import run_command
from quiredist.cli.scan import scan_command
from quiredist.errors import InputError

app = typer.Typer(
    name="quiredist",
    help="Find gene pairs that together tell classes of patients apart.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("demo")(demo_command)
app.command("run")(run_command)
app.command("import")(import_command)
app.command("info")(info_command)
app.command("cancel")(cancel_command)
app.command("scan")(scan_command)
app.command("fit")(fit_command)
app.command("predict")(predict_command)
app.command("evaluate")(evaluate_command)
app.command("enrich")(enrich_command)
app.command("report")(report_command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"quiredist {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    """Results go to standard output; notes, progress and errors to standard error."""
    # The libraries' many objects are no garbage, and searching them takes a quarter of a short run.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
    logger = logging.getLogger("quiredist")
    notes, level = logging.StreamHandler(), logger.level
    logger.addHandler(notes)
    logger.setLevel(logging.INFO)
    try:
        app(arguments, prog_name="quiredist")
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
    finally:
        logger.removeHandler(notes)
        logger.setLevel(level)
