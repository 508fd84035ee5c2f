"""From a data set and the user's answers to the splits that every method shares."""

import re
from dataclasses import dataclass, replace

import numpy as np

from metricstudio.core import progress
from metricstudio.core.errors import InputError
from metricstudio.core.options import AUTO
from metricstudio.data.dataset import UNLABELLED, Dataset, Part
from metricstudio.data.duplicates import find_duplicates
from metricstudio.evaluation.class_splits import ClassSplitter, query_cap
from metricstudio.evaluation.pair_splits import PairSplitter
from metricstudio.evaluation.split import Pairs, Split
from metricstudio.experiment.spec import UNTRAINED, Protocol

CROSS_VALIDATE_UP_TO = 5_000
_FOLDS = 5
_HOLD_OUT_UNITS = 100  # with fewer groups or new classes, one fifth of them says too little
_TRAINING_SHARE = 0.8
# In data with cameras, these class names mark crops that show nobody, and people who are not searched for.
_JUNK, _DISTRACTOR = "-0*1", "0+"


@dataclass(frozen=True, eq=False)
class Plan:
    """A protocol with nothing left open. With neither `folds` nor `train_size`, the data's own split is used."""

    description: str
    goal: str  # what the learners tune for: "classify", "retrieve" or "verify"; or UNTRAINED
    new_classes: bool
    folds: int | None = None
    train_size: int | None = None


def describe_protocol(dataset: Dataset, protocol: Protocol) -> str:
    return make_plan(dataset, protocol).description


def make_plan(dataset: Dataset, protocol: Protocol) -> Plan:
    if dataset.pairs is not None:
        return _plan_pairs(dataset, protocol)
    if protocol.unrestricted:
        raise InputError("The unrestricted protocol needs a pair list.")
    usable = _usable_rows(dataset)
    sizes = np.bincount(dataset.labels[usable])
    sizes = sizes[sizes > 0]
    if len(sizes) < 2:
        raise InputError(f"{dataset.name} needs at least two classes or a pair list; it has {len(sizes)}.")
    if sizes.max() < 2:
        raise InputError(f"Every class in {dataset.name} has a single row. Check which column is the label.")
    if dataset.parts is not None and not (protocol.folds or protocol.train_size):
        return _plan_given(dataset, protocol, usable)

    guess = dataset.cameras is not None or (np.mean(sizes == 1) > 0.5 and np.sum(sizes > 1) >= 4 * _FOLDS)
    new = bool(guess) if protocol.classes == AUTO else protocol.classes == "new"
    folds, train_size = protocol.folds, protocol.train_size
    if not (folds or train_size):
        if new and len(sizes) < 4:
            raise InputError(f"Testing on new classes needs at least 4 classes; {dataset.name} has {len(sizes)}.")
        groups = len(usable) if dataset.groups is None else len(np.unique(dataset.groups[usable]))
        if len(usable) <= CROSS_VALIDATE_UP_TO or (len(sizes) if new else groups) < _HOLD_OUT_UNITS:
            folds = max(2, min(_FOLDS, int(np.sum(sizes > 1)) // 2 if new else min(int(sizes.max()), groups)))
        else:
            train_size = round(_TRAINING_SHARE * len(usable))
    if train_size and train_size >= len(usable):
        raise InputError(f"Training on {train_size:,} rows leaves none to test: {len(usable):,} have a label.")
    kept = "whole classes held out" if new else "stratified" if dataset.groups is None else "groups kept whole"
    if train_size:
        size = f"{'about ' if new or dataset.groups is not None else ''}{train_size:,}"
        text = f"Hold-out: {size} of {len(usable):,} rows train, {kept}"
    else:
        text = f"{folds}-fold cross-validation, {kept}"
    return Plan(text + _repeats(protocol), "retrieve" if new else "classify", new, folds, train_size)


def _repeats(protocol: Protocol) -> str:
    return f", repeated {protocol.repeats} times" if protocol.repeats > 1 else ""


def _plan_given(dataset: Dataset, protocol: Protocol, usable: np.ndarray) -> Plan:
    assert dataset.parts is not None
    labels, parts = dataset.labels[usable], dataset.parts[usable]
    train = parts == Part.TRAIN
    if not train.any() and Part.GALLERY in parts:
        return Plan("Given queries and gallery, with no rows to train on", UNTRAINED, True)
    if train.all() or not train.any():
        missing = "test" if train.any() else "training"
        raise InputError(f"The split of {dataset.name} has no labelled {missing} rows. Give a number of folds.")
    if protocol.repeats > 1:
        raise InputError("The data has its own split, which cannot be repeated. Give a training size or folds.")
    seen = np.isin(labels[~train], labels[train]).mean()
    if protocol.classes == "new" and seen > 0.5:
        raise InputError("The given test rows are of the training classes. Give a number of folds to test new ones.")
    new = Part.GALLERY in parts or protocol.classes == "new" or (protocol.classes == AUTO and seen == 0)
    text = f"Given split: {train.sum():,} rows train, {(~train).sum():,} test"
    return Plan(text + (", searched among themselves" if new else ""), "retrieve" if new else "classify", bool(new))


def _plan_pairs(dataset: Dataset, protocol: Protocol) -> Plan:
    assert dataset.pairs is not None
    if protocol.train_size:
        raise InputError("A pair list is split into folds; it takes no training size.")
    if protocol.unrestricted and len(dataset.classes) < 2:
        raise InputError(f"The unrestricted protocol learns from class labels, and {dataset.name} has none.")
    listed = 0 if dataset.pairs.folds is None else len(np.unique(dataset.pairs.folds))
    few_classes = 0 < len(dataset.classes) < 4 * _FOLDS
    new = protocol.classes == "new" or (protocol.classes == AUTO and not few_classes)
    folds = protocol.folds
    if not folds and listed > 1:
        text = f"its own {listed} folds"
    elif not folds and dataset.parts is not None:
        text = "the given split"
    else:
        folds = folds or _FOLDS
        text = f"{folds} folds with no {'identity' if new else 'item'} in common{_repeats(protocol)}"
    if not folds and protocol.repeats > 1:
        raise InputError("The pair list has its own split, which cannot be repeated. Give a number of folds.")
    setting = "unrestricted (learning from labels)" if protocol.unrestricted else "restricted (learning from pairs)"
    return Plan(f"{len(dataset.pairs.similar):,} pairs in {text}, {setting}", "verify", new, folds)


def _rows_named(dataset: Dataset, pattern: str) -> np.ndarray:
    if dataset.cameras is None:
        return np.zeros(len(dataset), bool)
    labels = [label for label, name in enumerate(dataset.classes) if re.fullmatch(pattern, name)]
    rows = np.isin(dataset.labels, labels)
    if pattern == _DISTRACTOR and not _rows_named(dataset, _JUNK).any():
        # Where people are simply numbered from 0, the first is no larger a class than the others.
        return rows & (rows.sum() > 3 * len(dataset) / len(dataset.classes))
    return rows


def _usable_rows(dataset: Dataset) -> np.ndarray:
    """Rows that can be learned from or asked about."""
    nobody = _rows_named(dataset, _JUNK) | _rows_named(dataset, _DISTRACTOR)
    return np.flatnonzero((dataset.labels != UNLABELLED) & ~nobody)


@dataclass(frozen=True, eq=False)
class Splits:
    plan: Plan
    splits: tuple[Split, ...]
    notes: tuple[str, ...]


def make_splits(dataset: Dataset, protocol: Protocol) -> Splits:
    plan = make_plan(dataset, protocol)
    rng, duplicates = np.random.default_rng(protocol.seed), find_duplicates(dataset)
    divide = _split_classes if dataset.pairs is None else _split_pairs
    splits, notes = divide(dataset, protocol, plan, duplicates, rng)
    if dataset.parts is not None and (plan.folds or plan.train_size):
        notes.append("The data's own split is set aside: all its rows are split anew.")
    if dataset.pairs is None and protocol.k > (smallest := min(len(split.gallery) for split in splits)):
        raise InputError(f"k is {protocol.k}, but there are only {smallest} rows to search.")
    return Splits(plan, tuple(splits), tuple(notes))


def final_split(dataset: Dataset, protocol: Protocol) -> tuple[Plan, Split]:
    """Everything trains and nothing is tested, for a model that is to be used."""
    dataset = replace(dataset, parts=None)
    plan = make_plan(dataset, Protocol(protocol.classes, unrestricted=protocol.unrestricted))
    rng, duplicates = np.random.default_rng(protocol.seed), find_duplicates(dataset)
    rows, nothing = _usable_rows(dataset), np.empty(0, np.intp)
    split = Split(rows, nothing, rows, Pairs(nothing.reshape(0, 2), np.empty(0, bool)))
    if dataset.pairs is None:
        return plan, _class_splitter(dataset, plan, duplicates, rng).with_validation(split)
    pairs = Pairs(dataset.pairs.rows, dataset.pairs.similar)
    if not protocol.unrestricted:
        gallery = rows if len(rows) else np.arange(len(dataset))
        split = replace(split, train=np.unique(pairs.rows), gallery=gallery, train_pairs=pairs)
    splitter = PairSplitter(dataset.labels, duplicates, protocol.unrestricted, plan.new_classes, rng)
    return plan, splitter.with_validation(split, pairs.select(np.all(np.isin(pairs.rows, split.train), axis=1)))


def _class_splitter(dataset: Dataset, plan: Plan, duplicates: np.ndarray, rng: np.random.Generator) -> ClassSplitter:
    groups = dataset.groups
    units = duplicates if groups is None else np.where(groups >= 0, groups, groups.max() + 1 + duplicates)
    distractors = np.flatnonzero(_rows_named(dataset, _DISTRACTOR))
    return ClassSplitter(dataset.labels, duplicates, units, dataset.cameras, distractors, plan.new_classes, rng)


def _split_classes(
    dataset: Dataset, protocol: Protocol, plan: Plan, duplicates: np.ndarray, rng: np.random.Generator
) -> tuple[list[Split], list[str]]:
    labels, rows = dataset.labels, _usable_rows(dataset)
    splitter = _class_splitter(dataset, plan, duplicates, rng)
    splits, notes = [], []
    if plan.folds or plan.train_size:
        for _ in range(protocol.repeats):
            progress.checkpoint()
            splits += (
                splitter.folds(rows, plan.folds) if plan.folds else [splitter.hold_out(rows, plan.train_size or 0)]
            )
        if plan.folds and not plan.new_classes:
            confined = np.setdiff1d(labels[rows], np.concatenate([labels[split.queries] for split in splits]))
            if len(confined):
                what = _count(len(confined), "class is", "classes are")
                notes.append(f"{what} never tested: held out, a single row or group would have nothing to find.")
        if (copies := len(rows) - len(np.unique(duplicates[rows]))) > len(rows) / 10:
            notes.append(
                f"{copies:,} rows repeat another. Copies are held out together, so all tests are on unseen rows."
            )
    else:
        assert dataset.parts is not None
        parts = dataset.parts[rows]
        train, test = rows[parts == Part.TRAIN], rows[parts != Part.TRAIN]
        if Part.GALLERY in parts:
            gallery = np.flatnonzero((dataset.parts == Part.GALLERY) & ~_rows_named(dataset, _JUNK))
            asked = np.setdiff1d(test, gallery)
            splits = [splitter.assemble(train if len(train) else gallery, asked, gallery)]
            if len(splits[0].queries) < min(len(asked), query_cap(len(gallery))):
                notes.append(f"{len(asked) - len(splits[0].queries):,} of the queries have no match and are left out.")
        else:
            splits = [splitter.given(train, test)]
        if copies := int(np.isin(duplicates[test], duplicates[train]).sum()):
            what = _count(copies, "test row is an exact copy", "test rows are exact copies")
            notes.append(f"{what} of training rows, which flatters every method.")
    first = splits[0]
    if unseen := int(np.sum(~np.isin(labels[first.queries], labels[first.gallery]))):
        what = _count(unseen, "test row has a class", "test rows have classes")
        notes.append(f"{what} missing from the training rows: an error for every method.")
    if len(first.queries) == query_cap(len(first.gallery)) < len(rows) - len(np.union1d(first.train, first.gallery)):
        notes.append(f"Figures come from a seeded sample of {len(first.queries):,} test rows in each split.")
    if unlabelled := int(np.sum(labels == UNLABELLED)):
        notes.append(f"{_count(unlabelled, 'unlabelled row is', 'unlabelled rows are')} not learned from or tested.")
    if plan.goal == UNTRAINED:
        return splits, notes
    return [splitter.with_validation(split) for split in splits], notes


def _split_pairs(
    dataset: Dataset, protocol: Protocol, plan: Plan, duplicates: np.ndarray, rng: np.random.Generator
) -> tuple[list[Split], list[str]]:
    assert dataset.pairs is not None
    pairs, listed = Pairs(dataset.pairs.rows, dataset.pairs.similar), dataset.pairs.folds
    splitter = PairSplitter(dataset.labels, duplicates, protocol.unrestricted, plan.new_classes, rng)
    notes = []
    if plan.folds:
        splits = [split for _ in range(protocol.repeats) for split in splitter.folds(pairs, plan.folds)]
    elif listed is not None and len(np.unique(listed)) > 1:
        splits = splitter.listed_folds(pairs, listed)
        shared = max(len(pairs) - len(split.pairs) - len(split.train_pairs or pairs) for split in splits)
        if shared > 0:
            notes.append(f"Up to {shared:,} training pairs a fold share an item with its test pairs and are left out.")
    else:
        trains = np.asarray(dataset.parts) == Part.TRAIN
        split, rest = splitter.hold_out(np.flatnonzero(trains), pairs, ~trains[pairs.rows].any(axis=1))
        splits = [splitter.with_validation(split, pairs.select(rest))]
    tested = sum(len(split.pairs) for split in splits) // protocol.repeats
    if plan.folds and tested < len(pairs):
        notes.append(f"{len(pairs) - tested:,} pairs join two folds, so they are learned from but never tested.")
    return splits, notes


def _count(number: int, one: str, several: str) -> str:
    return f"{number:,} {one if number == 1 else several}"
