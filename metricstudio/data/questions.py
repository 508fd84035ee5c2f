"""Refusals that one choice would settle, so that the window can ask instead of failing."""

from collections.abc import Sequence

from metricstudio.core.errors import InputError


class Question(InputError):
    """The file can be read in several ways. Setting the import option `option` to one of `answers` picks one."""

    def __init__(self, message: str, option: str = "", answers: Sequence[str | int] = ()) -> None:
        super().__init__(message)
        self.option = option
        self.answers = tuple(answers)


class LabelQuestion(Question):
    """No column is clearly the label. `answers` holds the candidates' names, likeliest first."""

    def __init__(self, message: str, candidates: Sequence[str] = ()) -> None:
        super().__init__(message, "label", candidates)


class BadRows(Question):
    """Some rows cannot be read, and `skip_bad_rows` would leave them out."""

    def __init__(self, message: str, count: int = 1) -> None:
        super().__init__(message, "skip_bad_rows", (True,))
        self.count = count
