"""The arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

from metricstudio.cli.cache import asking_to_download
from metricstudio.cli.flags import Command, flags_for
from metricstudio.core.errors import InputError
from metricstudio.data.options import ImportOptions
from metricstudio.features.settings import FeatureSettings

Data = Annotated[Path, typer.Argument(help="A table, an array file or an image folder.", metavar="DATA")]
Test = Annotated[Path | None, typer.Option(help="Separate test data, matched by column name.", metavar="DATA")]
PairFile = Annotated[Path | None, typer.Option("--pairs", help="A list of same and different pairs.", metavar="FILE")]
AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON, with rates as fractions.")]

reading_flags = flags_for("reading", ImportOptions, "Reading the data")


def feature_flags(command: Command) -> Command:
    return flags_for("features", FeatureSettings, "Images", {"name": "features"})(asking_to_download(command))


def check_output(path: Path | None, *inputs: Path | None) -> None:
    """Refuse before the work starts what could not, or should not, be written after it."""
    if path is None:
        return
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if not path.absolute().parent.is_dir():
        raise InputError(f"Could not write {path}: there is no folder {path.parent}.")
    if path.exists() and any(other and other.exists() and path.samefile(other) for other in inputs):
        raise InputError(f"Writing {path} would replace the input. Choose another name.")
