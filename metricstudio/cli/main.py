"""The `metricstudio` command. Heavy libraries are imported inside the commands that need them."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from metricstudio.cli import cache, experiments, models
from metricstudio.core.errors import InputError
from metricstudio.core.options import look_up

app = typer.Typer(
    add_completion=False, pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]}
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"metricstudio {version('metricstudio')}")
        raise typer.Exit


@app.callback()
def about(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Train and compare distance metrics. With no command, or just a file or folder, open the window."""


@app.command("open")
def open_window(
    data: Annotated[Path | None, typer.Argument(help="A table, an image folder or a project.")] = None,
) -> None:
    """Open the window. The word "open" may be left out."""
    if data is not None and not data.exists():
        raise InputError(f"{data} does not exist.")
    from metricstudio.gui.app import launch

    raise typer.Exit(launch(data))


app.command()(experiments.inspect)
app.command()(experiments.compare)
app.command()(experiments.sweep)
app.command()(models.train)
app.command()(models.query)
app.command()(models.export)
app.command()(experiments.methods)
app.command()(cache.cache)
app.command()(cache.download)


def run(arguments: list[str]) -> int:
    """Carry out one command line and return its exit status."""
    command = typer.main.get_command(app)
    names = dict.fromkeys(getattr(command, "commands", ()))
    try:
        if not arguments or not (arguments[0] in names or arguments[0].startswith("-")):
            if len(arguments) > 1 and not Path(arguments[0]).exists():
                look_up(arguments[0], names, "command")
            arguments = ["open", *arguments]
        return int(command.main(arguments, "metricstudio", standalone_mode=False) or 0)
    except InputError as error:
        message = str(error)
    except MemoryError:
        message = "There is not enough memory for this."
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except Exception as error:
        if not hasattr(error, "format_message"):  # Typer exports no base class for its usage errors
            raise
        message = error.format_message()
    print(f"metricstudio: {message}", file=sys.stderr)
    return 2


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a class name may not exist in the console's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(run(sys.argv[1:]))
