"""The options that describe a core, derived from the dataclasses that check them.

Decorate a command with `with_core`, and give it a parameter ``core: Core``.
"""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import Field, fields
from functools import partial, wraps
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import typer

from rope_fpga.cli.option_help import CHOICES, MODEL_HEADING, OTHER_MODELS, heading_of, help_of
from rope_fpga.description.cores import HARDWARE_OPTIONS, MODEL_OPTIONS, Core, core
from rope_hdl.errors import RopeError

__all__ = ["JsonFlag", "with_core", "with_options"]

type Command = Callable[..., None]

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]

_MODEL_HELP = f"A preset (`rope-fpga info` lists them), {OTHER_MODELS}."


def with_core(command: Command | None = None, *, default_model: str | None = None) -> Any:
    """Replace the parameter ``core`` by ``--model`` and every option of a core.

    ``default_model`` stands in when the user describes no rotation. If ``core`` is annotated
    ``Core | None``, it is ``None`` when no option at all is given.
    """
    if command is None:
        return lambda command: with_core(command, default_model=default_model)
    optional = get_type_hints(command)["core"] is not Core

    def make(given: dict[str, Any]) -> Core | None:
        if optional and not given and not default_model:
            return None
        if not given.keys() & {"model", "head_dim", "frequencies"}:
            given["model"] = default_model
        return core(**given)

    text = _MODEL_HELP + f" Default: {default_model}." * bool(default_model)
    flag = typer.Option("--model", "-m", metavar="MODEL", help=text, rich_help_panel=MODEL_HEADING)
    model = _parameter("model", str, flag)
    return _expand(command, "core", [model], (MODEL_OPTIONS | HARDWARE_OPTIONS).values(), make)


def with_options(name: str, kind: type) -> Callable[[Command], Command]:
    """Replace the parameter ``name`` by a flag for each field of the dataclass ``kind``."""
    return lambda command: _expand(command, name, [], fields(kind), lambda given: kind(**given))


def _expand(
    command: Command,
    name: str,
    first: list[inspect.Parameter],
    options: Iterable[Field[Any]],
    make: Callable[[dict[str, Any]], Any],
) -> Command:
    added = [*first, *map(_flag, options)]
    kept = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for parameter in inspect.signature(command).parameters.values()
        if parameter.name != name
    ]

    @wraps(command)
    def expanded(**arguments: Any) -> None:
        values = {parameter.name: arguments.pop(parameter.name) for parameter in added}
        given = {key: value for key, value in values.items() if value is not None}
        command(**arguments, **{name: make(given)})

    expanded.__signature__ = inspect.Signature([*kept, *added])  # type: ignore[attr-defined]
    return expanded


def _flag(option: Field[Any]) -> inspect.Parameter:
    """Its default is ``None``, so that a command can tell what the user left open."""
    flag, text = (f"--{option.name.replace('_', '-')}", help_of(option))
    kind = (get_args(option.type) or [option.type])[0]
    if option.default is not None and kind is not bool:
        text += f" Default: {option.default}."
    described = partial(typer.Option, flag, help=text, rich_help_panel=heading_of(option))
    if get_origin(kind) is not tuple:
        choices = f"<{'|'.join(CHOICES[option.name])}>" if option.name in CHOICES else None
        return _parameter(option.name, kind, described(metavar=choices))

    def split(value: str | None) -> tuple[Any, ...] | None:
        if value is None:
            return None
        try:
            return tuple(map(get_args(kind)[0], value.strip("[]() ").replace(",", " ").split()))
        except ValueError:
            raise RopeError(f"{flag} takes numbers with commas, not {value[:200]!r}") from None

    return _parameter(option.name, str, described(metavar="N,N,...", callback=split))


def _parameter(name: str, kind: Any, option: Any) -> inspect.Parameter:
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
