"""The names, titles and meanings of a run's figures."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    title: str
    help: str
    style: str = "percent"  # or "ratio", "count"
    lower_is_better: bool = False
    main: bool = False  # shown without being asked for

    def format(self, value: float) -> str:
        if self.style == "percent":
            return f"{100 * value:.2f}"
        return f"{value:.4f}" if self.style == "ratio" else f"{value:,.0f}"


FIGURES = {
    "error": Figure(
        "Error %",
        "Queries whose k nearest neighbours vote for the wrong class. "
        "Under a pair list: pairs decided wrongly at the validated threshold.",
        lower_is_better=True,
        main=True,
    ),
    "auc": Figure(
        "AUC", "The chance that a same-class pair is closer than a different-class pair.", "ratio", main=True
    ),
    "eer": Figure(
        "EER %",
        "Equal error rate: the error at the threshold where false accepts and false rejects are equally likely.",
        lower_is_better=True,
        main=True,
    ),
    "map": Figure("mAP %", "Mean average precision: how early all of a query's class comes in its ranking.", main=True),
    "macro_f1": Figure("Macro-F1 %", "The F1 score of the k-NN vote, averaged with equal weight for each class."),
    "map_at_r": Figure("MAP@R %", "Average precision over the first R results, R being the number of matches."),
    "rank1": Figure("Rank-1 %", "Queries whose nearest neighbour is a match."),
    "rank5": Figure("Rank-5 %", "Queries with a match among their five nearest."),
    "pair_accuracy": Figure("Pair accuracy %", "Test pairs decided rightly at a threshold set on validation data."),
    "tar_at_1": Figure("TAR at 1%", "Same-class pairs accepted when 1% of the different-class pairs are."),
    "tar_at_01": Figure("TAR at 0.1%", "Same-class pairs accepted when 0.1% of the different-class pairs are."),
    "recall": Figure("Recall %", "Neighbours found that are as near as those that exact search finds."),
    "bytes": Figure(
        "Bytes an item",
        "What the index keeps for each gallery item, with the vector that re-ranking needs.",
        "count",
        lower_is_better=True,
    ),
}


def format_seconds(seconds: float) -> str:
    if seconds < 0.001:
        return f"{seconds * 1e6:.3g} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.1f} s"
