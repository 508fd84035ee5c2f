"""The commands for what is kept on this computer: cached image features, and pretrained models."""

import inspect
import sys
from functools import wraps
from typing import Annotated, Any

import typer

from metricstudio.cli import printing
from metricstudio.cli.flags import Command
from metricstudio.core.errors import InputError
from metricstudio.features import hub
from metricstudio.features.settings import DEFAULT_MODEL

_Download = Annotated[
    bool,
    typer.Option("--download", help="Fetch the pretrained model if need be, without asking.", rich_help_panel="Images"),
]


def cache(
    clear: Annotated[bool, typer.Option("--clear", help="Delete all cached features.")] = False,
    limit: Annotated[
        float | None, typer.Option(metavar="GB", help="Cap the cache at this size from now on; 0 turns it off.")
    ] = None,
) -> None:
    """Show, cap or clear the cache of image features."""
    from metricstudio.features import cache as store

    if limit is not None:
        if not 0 <= limit <= 1e6:
            raise InputError(f"--limit must be a number of gigabytes from 0 to 1,000,000, not {limit:g}.")
        store.set_cache_limit(round(limit * 1e9))
    if clear:
        print(f"Freed {store.clear_cache() / 1e6:,.1f} MB.")
    print(f"{store.cache_size() / 1e6:,.1f} MB of at most {store.cache_limit() / 1e9:g} GB in {store.cache_folder()}")


def download(model: Annotated[str, typer.Argument(help="A Hugging Face model's name.")] = DEFAULT_MODEL) -> None:
    """Fetch a pretrained image model from Hugging Face."""
    with printing.progress_line():
        folder = hub.download_model(model)
    print(f"{model} is in {folder}")


def asking_to_download(command: Command) -> Command:
    """Give a command that takes `features` a --download flag, and fetch its model only with permission."""

    @wraps(command)
    def asking(*, download: bool, **arguments: Any) -> None:
        if model := hub.pending_download(arguments["features"]):
            question = f"Download {model} from Hugging Face?"
            if not (download or (sys.stdin.isatty() and typer.confirm(question, err=True))):
                raise InputError(f"The model {model} is not on this computer. Add --download to fetch it.")
            with printing.progress_line():
                hub.download_model(model)
        command(**arguments)

    flag = inspect.Parameter("download", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=_Download)
    parameters = [*inspect.signature(command).parameters.values(), flag]
    asking.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return asking
