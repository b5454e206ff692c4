import inspect
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

import quiredist as qd
from quiredist.cli.flags import with_flags
from quiredist.cli.main import app
from quiredist.options.declaring import option, with_keywords
from quiredist.options.shared import Steps

PROMISED = json.loads((Path(__file__).parent / "promised.json").read_text())


@dataclass(frozen=True)
class MoreSteps(Steps):
    least_mean: int = option(3, "Drop fainter genes.", "N", limits=(0, 9))


def test_one_declaration_serves_python_and_the_command_line():
    def show(*, steps: MoreSteps):
        """Shows."""
        print(steps.least_mean, steps.missing)

    public, command = with_keywords(show), typer.Typer()
    command.command()(with_flags(show))
    assert inspect.signature(public).parameters["least_mean"].default == 3
    assert "least_mean\n    Drop fainter genes." in public.__doc__
    assert CliRunner().invoke(command, "--least-mean 5 --missing drop").output == "5 drop\n"
    with pytest.raises(qd.InputError, match="--least-mean takes a whole number from 0 to 9"):
        public(least_mean=10)
    with pytest.raises(TypeError, match="least_means"):
        public(least_means=1)


def test_numpy_integers_become_plain():
    assert type(Steps(top_variable=np.int64(5)).top_variable) is int


@pytest.mark.parametrize("name", PROMISED["flags"])
def test_the_flags_of_the_last_release_remain(name):
    command = typer.main.get_command(app).commands[name]
    assert {flag for each in command.params for flag in each.opts} >= set(
        PROMISED["flags"][name].split()
    )


@pytest.mark.parametrize("name", PROMISED["keywords"])
def test_the_keywords_of_the_last_release_remain(name):
    keywords = inspect.signature(getattr(qd, name)).parameters
    assert set(keywords) >= set(PROMISED["keywords"][name].split())
