"""Names that say what a column or a folder is for. They are compared in their `plain` form."""

import re

from metricstudio.data.dataset import Part
from metricstudio.data.table import plain


def _words(text: str, endings: tuple[str, ...] = ("",)) -> frozenset[str]:
    return frozenset(word + ending for word in text.split() for ending in endings)


_ENDINGS = ("", "s", "id", "name", "no", "code")

LABEL = _words("label class target classlabel", _ENDINGS) | _words("classes y gnd groundtruth klasse classe clase")
LIKELY_LABEL = _words(
    "species category cultivar variety type kind digit letter character diagnosis outcome quality activity "
    "genre identity breed result response survived kategorie sorte diagnose catégorie espèce variété "
    "étiquette categoría especie etiqueta",
    _ENDINGS,
)
GROUP = _words("group subject patient person speaker participant writer user session track", _ENDINGS) | {"pid"}
CAMERA = _words("camera cam", _ENDINGS)
SPLIT = _words("split set subset partition fold kfold usage istrain istest istraining")
ID = _words(
    "id ids index idx row rowid rownames rownumber rownum no nr number unnamed0 key uuid name sample sampleid "
    "samplename samplecodenumber file filename serial record instance obs indexlevel0"
)
DATE = _words("date datetime timestamp")
PREDICTION = _words("pred predicted prediction", (*_ENDINGS, "label", "class")) | {"ypred", "yhat"}
TRAIT = _words("sex gender")  # mostly a feature, although it looks like classes
TOTAL = _words(
    "total totals grandtotal sum mean average avg summe gesamt mittelwert durchschnitt somme moyenne totale promedio"
)
STATISTIC = _words("median sd std stdev stddev min max")  # also names, unless they stand under a total
ANY_ROLE = DATE | PREDICTION | LABEL | LIKELY_LABEL | GROUP | CAMERA | SPLIT | ID

# A name that ends in "id", or one that pandas or R gives to an index that was saved and read again.
_ID_ENDING = r".+[dD](?:(?<=[\W_][iI][dD])|(?<=[a-z]I[dD]))"
ID_NAME = re.compile(rf"{_ID_ENDING}|Unnamed: 0(?:\.\d+)*|level_0|\.\.\.1|__index_level_\d__")

VALIDATION = -1
_PARTS = {
    **dict.fromkeys(_words("train training", ("", "set", "data", "images")), Part.TRAIN),
    **dict.fromkeys(_words("test testing t10k", ("", "set", "data", "images")), Part.TEST),
    **dict.fromkeys(_words("query queries probe"), Part.QUERY),
    **dict.fromkeys(_words("gallery"), Part.GALLERY),
    **dict.fromkeys(_words("val valid validation dev"), VALIDATION),
}


def part_named(name: str) -> int | None:
    """The Part, or VALIDATION, that "train", "Test set" or "bounding_box_test" stands for."""
    return _PARTS.get(plain(name), _PARTS.get(name.lower().rpartition("_")[2]))


def settle_parts(found: list[int]) -> tuple[list[int], list[str]]:
    """Validation rows test only if nothing else does; beside queries, test rows are the gallery."""
    meaning: dict[int, int] = {VALIDATION: Part.TRAIN if {Part.TEST, Part.QUERY} & set(found) else Part.TEST}
    if Part.QUERY in found and Part.GALLERY not in found:
        meaning[Part.TEST] = Part.GALLERY
    use = "training" if meaning[VALIDATION] == Part.TRAIN else "test"
    notes = [f"The validation samples count as {use} samples."] if VALIDATION in found else []
    return [meaning.get(part, part) for part in found], notes
