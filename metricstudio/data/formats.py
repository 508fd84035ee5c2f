"""Tells the formats apart by their content, and reads those that carry a schema."""

import io
import re
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from metricstudio.core import progress
from metricstudio.core.errors import InputError
from metricstudio.data import arrays, vocabulary
from metricstudio.data.delimited import read_delimited
from metricstudio.data.files import read_bytes, reading, to_utf8, unknown_format
from metricstudio.data.images import SUFFIXES
from metricstudio.data.limits import check_memory, check_table
from metricstudio.data.options import ImportOptions
from metricstudio.data.table import Table, column_names, plain
from metricstudio.data.tidy import drop_empty_rows_and_footers, spread_lists
from metricstudio.data.workbook import read_workbook

Reader = Callable[[Path, bytes, ImportOptions], Table]

_ARFF_START = re.compile(rb"\s*(?:%[^\r\n]*[\r\n]\s*)*+@relation\b", re.IGNORECASE)
_ARFF_DATE = re.compile(r"""(?im)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)date\b.*$""")


def read_table(path: Path, options: ImportOptions, all_text: bool = False) -> Table:
    if path.suffix.lower() in SUFFIXES:
        raise InputError(f"{path.name} is a single image. Open the folder that holds the images.")
    with progress.part(0, 0.2):
        data = read_bytes(path)
    with progress.part(0.2, 1):
        if binary := _binary_format(path, data):
            with reading(path.name, binary[0]):
                table = binary[1](path, data, options)
        else:
            data, encoding = to_utf8(path.name, data, options.encoding)
            table = _read_text(path, data, options, all_text)
            table.resolved["encoding"] = encoding
            if encoding == "cp1252" and not options.encoding:
                table.notes.append("Read as Windows-1252. If letters look wrong, give the encoding (--encoding).")
    drop_empty_rows_and_footers(table)
    if not all_text:
        spread_lists(table, options)
    return table


def _binary_format(path: Path, data: bytes) -> tuple[str, Reader] | None:
    if data.startswith(b"PK\x03\x04"):
        with reading(path.name, "a zip archive"), zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
        if any(member.filename.endswith(".npy") for member in members):
            return "a NumPy archive", arrays.read_npz
        if not any(member.filename.startswith(("xl/", "content.xml")) for member in members):
            raise InputError(f"{path.name} is a zip archive. Unpack it, and open what is inside.")
        check_memory(path.name, 3 * sum(member.file_size for member in members))
        return "a workbook", read_workbook
    if arrays.IDX_START.match(data):
        return "an IDX file", arrays.read_idx
    if (data.startswith(b"MATLAB ") and data[126:128] in (b"IM", b"MI")) or (path.suffix == ".mat" and 0 in data[:20]):
        return "a MATLAB file", arrays.read_mat
    formats: dict[bytes, tuple[str, Reader]] = {
        b"\xd0\xcf\x11\xe0": ("a workbook", read_workbook),
        b"\x93NUMPY": ("a NumPy file", arrays.read_npy),
        b"PAR1\x15": ("a Parquet file", _read_parquet),
    }
    return next((found for magic, found in formats.items() if data.startswith(magic)), None)


def _read_text(path: Path, data: bytes, options: ImportOptions, all_text: bool) -> Table:
    if data.count(0, 0, 4096) > min(len(data), 4096) / 10:  # binary
        raise unknown_format(path.name)
    if _ARFF_START.match(data):
        with reading(path.name, "an ARFF file"):
            return _read_arff(path, data)
    if re.match(rb'\s*(?:\[\s*[\[{]|\{\s*"|<(?:\?xml|!doctype|html))', data, re.IGNORECASE):
        raise InputError(f"{path.name} is JSON, XML or a web page, not a table. Save the data as CSV.")
    if options.separator == "auto" and arrays.is_libsvm(data):
        with reading(path.name, "a LIBSVM file"):
            return arrays.read_libsvm(path, data, options)
    with reading(path.name, "a table"):
        return read_delimited(path, data, options, all_text)


def _read_parquet(path: Path, data: bytes, options: ImportOptions) -> Table:
    scan = pl.scan_parquet(io.BytesIO(data))
    check_table(path.name, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
    columns: list[pl.Series] = []
    for column in scan.collect().get_columns():
        kind = column.dtype
        if isinstance(kind, pl.List | pl.Array) and kind.inner.is_numeric():  # an embedding in one column
            columns.append(column.cast(pl.List(kind.inner)))
        elif kind.is_nested():
            raise InputError(f"{path.name}: column {column.name} holds nested values. Save it without that column.")
        else:
            columns.append(
                column.cast(pl.Float64)
                if kind.is_decimal()
                else column
                if kind.is_numeric()
                else column.cast(pl.String)
            )
    rows = np.arange(1, len(columns[0]) + 1)
    return Table(path, column_names(column.name for column in columns), columns, rows)


def _read_arff(path: Path, data: bytes) -> Table:
    import arff

    check_memory(path.name, 20 * len(data))
    text = _ARFF_DATE.sub(r"\1string", "\n".join(line.strip() for line in data.decode().splitlines()))
    text = re.sub(r"(?im)^(@relation|@attribute)\s+", r"\1 ", text)
    # The parser would cut 1.6 to 1 in a column declared as integer.
    text = re.sub(r"(?im)^(@attribute .*\s)(?:integer|real|numeric)\s*(?:\[[^\]\n]*\]|%.*)?$", r"\1real", text)
    content = arff.loads(text, return_type=arff.DENSE_GEN)
    attributes, rows = content["attributes"], []
    try:
        for row in content["data"]:
            rows.append(row)
            if len(rows) % 256 == 0:
                progress.checkpoint()
                check_table(path.name, len(rows), len(attributes))
    except arff.ArffException as error:
        cause = re.sub(r",? (?:at|in) line -1", "", str(error))[:200]
        raise InputError(f"{path.name}, data row {len(rows) + 1:,}: {cause}") from None
    columns = [
        pl.Series(str(at), [row[at] for row in rows], pl.Float64 if kind == "REAL" else pl.String)
        for at, (_, kind) in enumerate(attributes)
    ]
    nominal = frozenset(at for at, (_, kind) in enumerate(attributes) if isinstance(kind, list))
    names = column_names(name for name, _ in attributes)
    table = Table(path, names, columns, np.arange(1, len(rows) + 1), categorical=nominal)
    if len(names) - 1 in nominal and not any(plain(name) in vocabulary.LABEL for name in names):
        table.label = len(names) - 1  # Weka's convention
    return table
