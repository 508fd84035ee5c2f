"""The commands that look at data and compare methods on it."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from metricstudio.cli import printing
from metricstudio.cli.flags import flags_for
from metricstudio.core.errors import InputError
from metricstudio.data.options import ImportOptions
from metricstudio.experiment.spec import DEFAULT_METHODS, Experiment, MethodSpec, Protocol
from metricstudio.features.settings import FeatureSettings

if TYPE_CHECKING:
    from metricstudio.data.dataset import Dataset

Data = Annotated[Path, typer.Argument(help="A table, an array file or an image folder.", metavar="DATA")]
Test = Annotated[
    Path | None, typer.Option(help="Separate test data, matched by column name.", metavar="DATA")
]
PairFile = Annotated[
    Path | None, typer.Option("--pairs", help="A list of same and different pairs.", metavar="FILE")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON, with rates as fractions.")]
Methods = Annotated[
    list[str] | None,
    typer.Option(
        "--method",
        "-m",
        metavar="SPEC",
        help="A method such as kissme:hash=eigen,bits=64; repeat to compare several. See `metricstudio methods`.",
    ),
]

reading_flags = flags_for("reading", ImportOptions, "Reading the data")
protocol_flags = flags_for("protocol", Protocol, "Evaluation")
feature_flags = flags_for("features", FeatureSettings, "Images", {"name": "features"})


def load(
    data: Path, reading: ImportOptions, test: Path | None = None, pairs: Path | None = None
) -> "Dataset":
    from metricstudio.data.load import load_dataset

    with printing.progress_line():
        return load_dataset(data, test=test, pairs=pairs, **asdict(reading))


@reading_flags
def inspect(
    data: Data, reading: ImportOptions, test: Test = None, pairs: PairFile = None, as_json: AsJson = False
) -> None:
    """Show how a file or folder is understood."""
    from metricstudio.data.summary import summarise

    summary = summarise(load(data, reading, test, pairs))
    if as_json:
        printing.print_json(summary.to_dict())
    else:
        printing.print_summary(summary)


@reading_flags
@feature_flags
@protocol_flags
def compare(
    data: Data,
    reading: ImportOptions,
    protocol: Protocol,
    features: FeatureSettings,
    method: Methods = None,
    test: Test = None,
    pairs: PairFile = None,
    every_figure: Annotated[bool, typer.Option("--all", help="Show every figure and setting.")] = False,
    as_json: AsJson = False,
) -> None:
    """Train methods on the same splits and compare them. By default: Euclidean, QCSML, KISSME, hashed KISSME."""
    if test and (protocol.folds or protocol.train_size):
        raise InputError("--test gives the split, so it cannot go with --folds or --train-size.")
    specs = tuple(map(MethodSpec.parse, method)) if method else DEFAULT_METHODS
    dataset = load(data, reading, test, pairs)
    from metricstudio.experiment.engine import run_experiment

    with printing.progress_line():
        result = run_experiment(dataset, Experiment(specs, protocol, features))
    if all(run.failure for run in result.runs):
        raise InputError(f"{result.runs[0].method.title} failed. {result.runs[0].failure}")
    if as_json:
        printing.print_failures(result)
        printing.print_json(result.to_dict())
    else:
        printing.print_result(result, every_figure)


def methods(
    name: Annotated[str | None, typer.Argument(help="A method whose options to list.")] = None,
) -> None:
    """List the methods, or one method's options."""
    printing.print_options(name.lower()) if name else printing.print_methods()
