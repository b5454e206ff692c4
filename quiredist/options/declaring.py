"""How options are declared and checked, and how a group of them becomes a function's keywords."""

import functools
import inspect
import textwrap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import Field, dataclass, field, fields
from numbers import Integral
from typing import Any, ClassVar, Self, TypeVar

from quiredist.errors import InputError, check_choice

Returned = TypeVar("Returned")


@dataclass(frozen=True)
class About:
    help: str
    metavar: str | None = None
    choices: tuple[str, ...] = ()
    limits: tuple[int, int | None] | None = None  # of a whole number
    default_text: str | None = None  # what the default of None does
    flag: str | bool = True  # its name if that is not the keyword's; False for Python only
    python: str = ""  # what else Python takes


def option(default: Any, help: str, metavar: str | None = None, **about: Any) -> Any:
    return field(default=default, metadata={About: About(help, metavar, **about)})


def flag_of(declared: Field[Any]) -> str:
    if isinstance(flag := declared.metadata[About].flag, str):
        return flag
    return "--" + declared.name.replace("_", "-") if flag else declared.name


@dataclass(frozen=True)
class Options:
    """A group of options. A command's options inherit from the groups that it takes."""

    panel: ClassVar[str] = "Options"  # the group's heading in --help

    def __post_init__(self) -> None:
        for each in fields(self):
            about, value = each.metadata[About], getattr(self, each.name)
            if value is None and each.default is None:
                continue
            if about.choices:
                check_choice(flag_of(each), value, about.choices)
            if about.limits:  # as a plain int, since JSON takes no NumPy integer
                vars(self)[each.name] = whole_number(flag_of(each), value, *about.limits)

    @classmethod
    def of(cls, given: "Options | Mapping[str, Any]", **changes: Any) -> Self:
        """This group's part of what was given."""
        values = {**(given if isinstance(given, Mapping) else vars(given)), **changes}
        return cls(**{each.name: values[each.name] for each in fields(cls) if each.name in values})


def whole_number(name: str, value: object, lowest: int, highest: int | None) -> int:
    if not (isinstance(value, Integral) and lowest <= int(value) <= (highest or int(value))):
        end = f"to {highest:,}" if highest else "up"
        raise InputError(f"{name} takes a whole number from {lowest} {end}, not {value!r}.")
    return int(value)


def spread_groups(
    function: Callable[..., Returned], annotation: Callable[[type[Options], Field[Any]], Any]
) -> Callable[..., Returned]:
    """`function`, with the options of a group as keywords in place of each parameter that is one.

    `annotation` gives an option's, or None to leave the option out.
    """
    signature, groups, parameters = inspect.signature(function), _groups(function), []
    for name, parameter in signature.parameters.items():
        if name not in groups:
            parameters.append(parameter)
            continue
        parameters += [
            inspect.Parameter(f.name, parameter.KEYWORD_ONLY, default=f.default, annotation=kind)
            for f in fields(groups[name])
            if (kind := annotation(groups[name], f))
        ]
    flat = signature.replace(parameters=parameters)

    @functools.wraps(function)
    def gathering(*args: Any, **keywords: Any) -> Returned:
        given = flat.bind(*args, **keywords).arguments
        # Options are read more than once.
        given = {k: list(v) if isinstance(v, Iterator) else v for k, v in given.items()}
        own = {name: value for name, value in given.items() if name in signature.parameters}
        return function(**own, **{name: group.of(given) for name, group in groups.items()})

    vars(gathering)["__signature__"] = flat
    gathering.__annotations__ = {each.name: each.annotation for each in parameters}
    return gathering


def with_keywords(function: Callable[..., Returned]) -> Callable[..., Returned]:
    """For Python. The docstring must end in its list of parameters, which the options join."""
    public, lines = spread_groups(function, lambda _, each: each.type), []
    for group in _groups(function).values():
        for each in fields(group):
            about = each.metadata[About]
            choices = about.choices and f"One of {', '.join(map(repr, about.choices))}."
            default = about.default_text and f"By default: {about.default_text}."
            text = " ".join(filter(None, [about.help, choices, about.python, default]))
            lines += [each.name, textwrap.indent(textwrap.fill(text, 84), "    ")]
    public.__doc__ = "\n".join([inspect.getdoc(function) or "", *lines])
    return public


def _groups(function: Callable[..., Any]) -> dict[str, type[Options]]:
    kinds = function.__annotations__.items()
    return {name: k for name, k in kinds if inspect.isclass(k) and issubclass(k, Options)}
