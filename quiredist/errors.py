"""The errors that users are meant to catch, and the logger for notes."""

import logging

log = logging.getLogger("quiredist")


class InputError(ValueError):
    """A mistake in a file or an option. The message names the place and the cure."""


class JobError(RuntimeError):
    """A submitted job ended without a result. The message says why."""


def check_choice(option: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{option} takes {' or '.join(choices)}, not {value!r}.")


def missing_extra(what: str, extra: str) -> InputError:
    """The cure names a path: quiredist is installed from its source, not from an index."""
    return InputError(
        f"{what} needs quiredist's {extra!r} extra. In its source folder, run: "
        f'pip install ".[{extra}]"'
    )
