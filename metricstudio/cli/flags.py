"""Command-line flags derived from declared options."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from metricstudio.core.options import format_value, options_of

Command = Callable[..., None]


def flags_for(
    parameter: str, owner: type, panel: str, renamed: dict[str, str] | None = None, without: tuple[str, ...] = ()
) -> Callable[[Command], Command]:
    """Give a command one flag for each option of the dataclass `owner`, and pass it the instance as `parameter`."""
    declared = {f"{parameter}_{name}": option for name, option in options_of(owner).items() if name not in without}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_flags(**arguments: Any) -> None:
            given = {option.name: (option, arguments.pop(key)) for key, option in declared.items()}
            values = {
                name: option.parse(value) if isinstance(value, str) else value
                for name, (option, value) in given.items()
                if value is not None
            }
            command(**arguments, **{parameter: owner(**values)})

        parameters = [kept for kept in inspect.signature(command).parameters.values() if kept.name != parameter]
        for key, option in declared.items():
            flag = (renamed or {}).get(option.name, option.name.replace("_", "-"))
            switch, words = option.kind is bool, option.kind is str and option.choices
            described = typer.Option(
                f"--{flag}/--no-{flag}" if switch and option.default is not False else f"--{flag}",
                help=option.help + (f" One of {option.allowed}." if words else ""),
                metavar=None if switch else {int: "N", float: "X"}.get(option.kind, "TEXT"),
                show_default=False if option.default in (None, "") or switch else format_value(option.default),
                rich_help_panel=panel,
            )
            annotation = Annotated[bool | None, described] if switch else Annotated[str | None, described]
            parameters.append(
                inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            )
        with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_flags.__annotations__ = {kept.name: kept.annotation for kept in parameters}
        return with_flags

    return decorate
