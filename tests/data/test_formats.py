import gzip
import io

import idx2numpy
import numpy as np
import polars as pl
import pytest
import scipy.io
import scipy.sparse
import xlsxwriter
from sklearn.datasets import dump_svmlight_file

from metricstudio.core.errors import InputError
from metricstudio.data.dataset import Part
from metricstudio.data.load import load_dataset
from metricstudio.data.questions import BadRows, Question
from metricstudio.data.samples import SAMPLES


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number + 1, 1, row)
    return path


def rows_of(X, y):
    return [
        [*(f"x{at}" for at in range(X.shape[1])), "class"],
        *([*row, name] for row, name in zip(X.tolist(), y.tolist(), strict=True)),
    ]


def save_arff(path, X, y):
    lines = ["% a comment", "@RELATION\tsample", *(f"@attribute 'x {at}' integer" for at in range(X.shape[1]))]
    lines += [f"@attribute sort {{{','.join(sorted(set(y)))},unused}}", "@data"]
    path.write_text("\n".join(lines + [",".join(map(str, row)) for row in rows_of(X, y)[1:]]))


def save_npy(path, X, y):
    np.save(path, X)
    np.save(path.with_name("y.npy"), y)


def save_idx(path, X, y):
    path.write_bytes(gzip.compress(idx2numpy.convert_to_string(X)))
    idx2numpy.convert_to_file(str(path.with_name("a-labels-idx1-ubyte")), codes(y).astype(np.uint8))


def codes(y):
    return np.unique(y, return_inverse=True)[1]


WRITERS = {
    "a.xlsx": lambda path, X, y: workbook(path, About=[["Notes"]], Data=[["Title"], [], *rows_of(X, y)]),
    "a.parquet": lambda path, X, y: pl.DataFrame(X).with_columns(sort=y).write_parquet(path),
    "lists.parquet": lambda path, X, y: pl.DataFrame({"vector": X.tolist(), "label": y}).write_parquet(path),
    "a.arff": save_arff,
    "libsvm": lambda path, X, y: dump_svmlight_file(X, codes(y), str(path), zero_based=False),
    "zero.svm": lambda path, X, y: dump_svmlight_file(X, codes(y), str(path)),
    "X.npy": save_npy,
    "joined.npy": lambda path, X, y: np.save(path, np.column_stack([X, codes(y)])),
    "a.npz": lambda path, X, y: np.savez_compressed(path, X=X.astype(">f8"), y=y.astype("S")),
    "unnamed.npz": lambda path, X, y: np.savez(path, X, np.eye(3)[codes(y)]),
    "a.mat": lambda path, X, y: scipy.io.savemat(path, {"fea": X, "gnd": y.astype(object)}),
    "columns.mat": lambda path, X, y: scipy.io.savemat(path, {"A": scipy.sparse.csc_array(X.T), "y": y}),
    "struct.mat": lambda path, X, y: scipy.io.savemat(path, {"set": {"X": X, "Y": codes(y)}}),
    "a-images-idx2-ubyte.gz": save_idx,
    "savetxt.txt": lambda path, X, y: np.savetxt(path, np.column_stack([X, codes(y)])),
}
AMBIGUOUS = {("ionosphere", "joined.npy"), ("ionosphere", "savetxt.txt")}  # 0 or 1 at both edges


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("sample", ["iris", "wine", "ionosphere"])
def test_each_sample_in_each_format(sample, name, tmp_path):
    original = load_dataset(SAMPLES[sample].path)
    WRITERS[name](tmp_path / name, original.values, np.array(original.classes)[original.labels])
    label = None
    if (sample, name) in AMBIGUOUS:
        with pytest.raises(Question) as question:
            load_dataset(tmp_path / name)
        label = question.value.answers[0]
    dataset = load_dataset(tmp_path / name, label)
    np.testing.assert_allclose(dataset.values, original.values, rtol=1e-15)
    np.testing.assert_array_equal(dataset.labels, original.labels)


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.arff", "libsvm", "a.npz", "X.npy", "a.mat"])
def test_damaged_files_load_or_are_refused(name, tmp_path, iris):
    path, rng = tmp_path / name, np.random.default_rng(0)
    WRITERS[name](path, iris.values, np.array(iris.classes)[iris.labels])
    whole, refused = path.read_bytes(), 0
    for end in rng.integers(1, len(whole), 8):
        path.write_bytes(whole[:end])
        try:
            load_dataset(path)
        except InputError as error:
            refused += name in str(error)
    assert refused


def test_sheets(tmp_path, iris):
    rows = rows_of(iris.values, iris.labels)
    path = workbook(tmp_path / "a.xlsx", Spring=rows, Autumn=rows[:101])
    with pytest.raises(Question) as question:
        load_dataset(path)
    assert question.value.answers == ("Spring", "Autumn")
    assert len(load_dataset(path, sheet="autumn")) == len(load_dataset(path, sheet=2)) == 100
    rows[7][2] = "lost"
    with pytest.raises(BadRows, match="row 9, has 'lost'"):
        load_dataset(workbook(path, Data=rows))


def test_merged_label_cells(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["class", "size"])
        sheet.write_column(1, 1, [1.5, 2.5, 3.5, 4.5])
        sheet.merge_range("A2:A3", "oak")
        sheet.merge_range("A4:A5", "pine")
    assert load_dataset(tmp_path / "a.xlsx").labels.tolist() == [0, 0, 1, 1]


def test_an_archive_for_re_identification_keeps_its_cameras(tmp_path):
    rows = np.arange(40)
    features = np.random.default_rng(0).normal(size=(40, 3))
    np.savez(tmp_path / "a.npz", features=features, pids=rows // 4, camids=rows % 2)
    dataset = load_dataset(tmp_path / "a.npz")
    assert (len(dataset.classes), len(set(dataset.cameras))) == (10, 2)
    np.savez(tmp_path / "b.npz", X=features, y=rows // 4, frames=rows)
    assert any("Left out frames" in note for note in load_dataset(tmp_path / "b.npz").notes)


def test_pictures_and_halves_in_an_archive(tmp_path):
    pictures = np.random.default_rng(0).integers(0, 256, (10, 3, 5, 4), np.uint8)
    y = np.arange(10) % 2
    np.savez(tmp_path / "a.npz", x_train=pictures[:6], y_train=y[:6], x_test=pictures[6:], y_test=y[6:])
    dataset = load_dataset(tmp_path / "a.npz")
    assert dataset.values.dtype == np.float32
    np.testing.assert_array_equal(dataset.values[7].reshape(dataset.image_shape), np.moveaxis(pictures[7], 0, 2))
    assert dataset.parts.tolist() == [Part.TRAIN] * 6 + [Part.TEST] * 4


def test_pickles_are_never_loaded(write):
    stream = io.BytesIO()
    np.savez(stream, X=np.eye(2), y=np.array(["a", "b"], dtype=object))
    with pytest.raises(InputError, match="Python objects"):
        load_dataset(write(stream.getvalue(), "a.npz"))


def test_sparse_test_file_may_be_narrower_or_wider(write):
    train = write("1 1:1 3:2\n2 2:5\n", "train")
    assert load_dataset(train, test=write("1 1:7\n2 2:8\n", "test")).values[2:].tolist() == [[7, 0, 0], [0, 8, 0]]
    assert load_dataset(train, test=write("1 1:7 4:1\n", "test")).values[2:].tolist() == [[7, 0, 0]]


@pytest.mark.parametrize(
    ("name", "samples", "features", "classes"),
    [
        ("uci/iris.data", 150, 4, 3),
        ("uci/wine.data", 178, 13, 3),
        ("uci/ionosphere.data", 351, 34, 2),
        ("uci/letter-recognition.data", 20_000, 16, 26),
        ("mnist", 70_000, 784, 10),
        ("mnist/t10k-images-idx3-ubyte.gz", 10_000, 784, 10),
        ("as-published/segmentation.test", 2_100, 19, 7),
        ("as-published/winequality-red.csv", 1_599, 11, 6),
        ("as-published/penguins.csv", 344, 7, 3),
        ("as-published/pendigits.tes", 3_498, 16, 10),
        ("as-published/sat.tst", 2_000, 36, 6),
        ("as-published/glass.arff", 214, 9, 6),
        ("as-published/heart_scale", 270, 13, 2),
        ("as-published/Yale_32x32.mat", 165, 1_024, 15),
        ("as-published/Dry_Bean_Dataset.xlsx", 13_611, 16, 7),
        ("orl", 400, 0, 40),
    ],
)
def test_published_files(name, samples, features, classes, real_data):
    dataset = load_dataset(real_data / name)
    assert (len(dataset), len(dataset.columns), len(dataset.classes)) == (samples, features, classes)
    assert dataset.labels.min() == 0
    assert not dataset.skipped
    if name == "mnist":
        assert np.bincount(dataset.parts).tolist() == [60_000, 10_000]
        assert dataset.image_shape == (28, 28)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("first", [True, False])
def test_digits_as_csv(header, first, real_data, tmp_path):
    digits = load_dataset(real_data / "mnist/t10k-images-idx3-ubyte.gz")
    X, y = digits.values[:1000].astype(int), digits.labels[:1000]
    np.savetxt(
        tmp_path / "a.csv",
        np.column_stack([y, X] if first else [X, y]),
        "%d",
        ",",
        header=",".join(map(str, range(785))) * header,
        comments="",
    )
    dataset = load_dataset(tmp_path / "a.csv")
    np.testing.assert_array_equal(dataset.values, X)
    np.testing.assert_array_equal(dataset.labels, y)
