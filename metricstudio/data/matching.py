"""Reads a table by the columns of earlier data: a test file, or new data for a saved model."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from metricstudio.core.errors import InputError
from metricstudio.data.cells import Cells
from metricstudio.data.dataset import Column, Dataset
from metricstudio.data.options import ImportOptions, Role
from metricstudio.data.roles import Roles, assign_roles
from metricstudio.data.table import Table, column_names, listed, plain
from metricstudio.data.tabular import build_dataset


@dataclass(frozen=True)
class Template:
    """What earlier data had. Only `columns` is known of a saved model."""

    columns: Sequence[Column]
    names: Sequence[str] = ()  # every column of the training file, in order
    roles: Mapping[Role, str] = field(default_factory=dict)
    labels_from: str | None = None  # for a folder of images


def read_like(table: Table, template: Template, options: ImportOptions) -> Dataset:
    wanted = [column.name for column in template.columns]
    if table.sparse:
        absent = sorted(set(wanted) - set(table.names))
        table.names += absent
        table.columns += [pl.Series(name, np.zeros(len(table), np.int8)) for name in absent]
    elif not table.named or _numbered(template.names or wanted):
        _name_by_position(table, template, options)
    found = _match(table, wanted)
    if missing := [name for name, at in zip(wanted, found, strict=True) if at is None]:
        noun = "column" if len(missing) == 1 else "columns"
        raise InputError(f"{table.name} lacks the {noun} {listed(missing)}, which the training data has.")
    like = {at: column for at, column in zip(found, template.columns, strict=True) if at is not None}

    cells = Cells(table, options)
    if template.names:
        places = zip(template.roles, _match(table, list(template.roles.values())), strict=True)
        roles = Roles({at: role for role, at in places if at is not None})
        if table.label is not None and roles.column(Role.LABEL) is None:
            roles.assigned[table.label] = Role.LABEL
    else:
        roles = assign_roles(cells, options, needs_label=False, features=like)
    known = set(_match(table, template.names)) | like.keys() | roles.assigned.keys()
    if extra := [name for at, name in enumerate(table.names) if at not in known]:
        table.notes.append(f"Left out {listed(extra)}, which the training data does not use.")
    return build_dataset(cells, roles, options, like)


def _numbered(names: Sequence[str]) -> bool:
    return 2 * sum(name.startswith("column ") for name in names) > len(names)


def _name_by_position(table: Table, template: Template, options: ImportOptions) -> None:
    """Where either side has no header, only the order of the columns can match them."""
    wanted = [column.name for column in template.columns]
    width = len(table.names)
    if table.label is None or table.named:
        unlabelled = [name for name in template.names if name != template.roles.get(Role.LABEL)]
        for names in (template.names, unlabelled, wanted):
            if len(names) == width:
                table.names = list(names)
                return
    if (
        not template.names
        and not table.named
        and _numbered(wanted)
        and width == len(wanted) + 1
        and table.label is None
    ):
        return  # the numbers in the names skip the label
    features = assign_roles(Cells(table, options), options, needs_label=False).features(width)
    if len(features) != len(wanted) or (template.names and table.label is None):
        raise InputError(
            f"{table.name} has {width:,} columns, but the training data has {len(template.names or wanted):,}. "
            "Without a header in both, they cannot be matched."
        )
    renamed = dict(zip(features, wanted, strict=True))
    table.names = column_names(
        renamed.get(at, f"{name} of {table.name}") for at, name in enumerate(table.names)
    )


def _match(table: Table, wanted: Sequence[str]) -> list[int | None]:
    """The position of each name, spelled exactly or with other case and punctuation."""
    exact = {name: at for at, name in enumerate(table.names)}
    spare = exact.keys() - set(wanted)
    counts = Counter(map(plain, spare))
    loose = {plain(name): exact[name] for name in spare if counts[plain(name)] == 1}
    return [exact[name] if name in exact else loose.pop(plain(name), None) for name in wanted]
