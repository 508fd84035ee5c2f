"""Model files, and a model's arrays for other programs."""

from pathlib import Path

import numpy as np

from metricstudio.core.errors import InputError
from metricstudio.core.files import atomic_write, write_text
from metricstudio.experiment.linear import linear_map
from metricstudio.experiment.model import Model
from metricstudio.experiment.tables import as_csv
from metricstudio.storage import checks
from metricstudio.storage.archive import MODEL, reading, require, write_archive
from metricstudio.storage.codec import Packer, Unpacker

_EXPORTED = ("embedding.npy", "codes.npy", "linear_map.npy", "offset.npy", "gallery.csv", "columns.csv")


def save_model(model: Model, path: str | Path) -> None:
    """The previous file survives any failure."""
    packer = Packer(Path(path).absolute().parent)
    write_archive(Path(path), MODEL, packer.manifest(model), packer.arrays)


def load_model(path: str | Path) -> Model:
    path = Path(path)
    with reading(path, MODEL) as (manifest, arrays):
        model = Unpacker(arrays, [path.absolute().parent]).root(manifest)
        require(isinstance(model, Model) and model.k > 0, "it holds no model")
        checks.check_method(model.method)
        gallery, width = model.gallery, checks.check_metric(model.metric)
        checks.check_array(gallery.vectors, (None, width), "f", "gallery vectors")
        checks.check_array(gallery.ids, (len(gallery),), "U", "gallery ids")
        checks.check_indices(gallery.labels, (len(gallery),), -1, len(gallery.classes), "gallery labels")
        if model.columns:
            model.embed([dict.fromkeys(column.name for column in model.columns)])
        model.index  # noqa: B018  (building it checks the vectors and the hash functions)
    return model


def export_arrays(model: Model, folder: str | Path) -> list[Path]:
    """Write the gallery's embedding, codes and names, and the linear map, as far as the model has them."""
    folder, gallery = Path(folder), model.gallery
    arrays = {}
    if len(gallery):
        arrays["embedding"] = gallery.vectors.astype(np.float32)
        if model.method.hashed:
            arrays["codes"] = model.index.codes(gallery.vectors)
    if linear := linear_map(model.metric.learner):
        arrays |= {"linear_map": linear.matrix, "offset": linear.offset}
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Could not make the folder {folder}: {error.strerror}.") from error
    written = [folder / f"{name}.npy" for name in arrays]
    for path, array in zip(written, arrays.values(), strict=True):
        with atomic_write(path) as file:
            np.save(file, array, allow_pickle=False)
    tables: dict[str, list[list[object]]] = {}
    if len(gallery):
        tables["gallery"] = [
            ["id", "label"],
            *([gallery.ids[row], gallery.label_of(row)] for row in range(len(gallery))),
        ]
    if linear and (names := model.metric.encoder.names_):
        tables["columns"] = [["column"], *([name] for name in names)]
    for name, rows in tables.items():
        written.append(folder / f"{name}.csv")
        write_text(written[-1], as_csv(rows))
    for name in _EXPORTED:  # another model's would pass for this one's
        if folder / name not in written:
            (folder / name).unlink(missing_ok=True)
    return written
