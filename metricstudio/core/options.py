"""Options, declared once as dataclass fields. Forms, the method syntax and validation derive from them."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

from metricstudio.core.errors import InputError

AUTO = "auto"
Value = bool | int | float | str | None

_TRUTHS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


@dataclass(frozen=True)
class Option:
    """A setting. A number also accepts the words in `choices`; text accepts only those, if there are any."""

    name: str
    default: Value
    kind: type  # bool, int, float or str
    title: str
    help: str
    choices: tuple[str, ...] = ()
    low: float = -math.inf
    high: float = math.inf
    advanced: bool = False

    def check(self, value: object) -> Value:
        """Return `value` as a plain Python value, or raise InputError."""
        if value is None and self.default is None:
            return None
        if isinstance(value, str):
            if value in self.choices or (self.kind is str and not self.choices):
                return value
        elif self.kind is bool:
            if value in (True, False):
                return bool(value)
        elif self.kind is not str and isinstance(value, Integral if self.kind is int else Real):
            number = self.kind(value)
            if self.low <= number <= self.high and abs(number) < math.inf and not isinstance(value, bool):
                return number
        raise InputError(f"{self.name} must be {self.allowed}, not {value!r}.")

    def parse(self, text: str) -> Value:
        """Read a value as a user types it."""
        word = text.strip().lower()
        if word in self.choices:
            return word
        try:
            value = _TRUTHS[word] if self.kind is bool else self.kind(text.strip())
        except (KeyError, ValueError):
            value = text
        return self.check(value)

    @property
    def allowed(self) -> str:
        """The valid values, in words."""
        if self.kind is bool:
            return "true or false"
        words = list(self.choices)
        if self.kind is not str:
            number = "a whole number" if self.kind is int else "a number"
            if self.high < math.inf:
                number += f" from {self.low:,.10g} to {self.high:,.10g}"
            elif self.low > -math.inf:
                number += f" of at least {self.low:,.10g}"
            words.append(number)
        return " or ".join(filter(None, [", ".join(words[:-1]), *words[-1:]])) or "text"


def option(default: Value, kind: type, title: str, help: str, **rest: Any) -> Any:
    """Declare a dataclass field as an Option. A default of AUTO is accepted without being listed."""
    if default == AUTO:
        rest["choices"] = (AUTO, *rest.get("choices", ()))
    return dataclasses.field(default=default, metadata={"option": Option("", default, kind, title, help, **rest)})


def options_of(owner: Any) -> dict[str, Option]:
    """The options of a dataclass or of its instance, by name."""
    fields = [field for field in dataclasses.fields(owner) if "option" in field.metadata]
    return {field.name: dataclasses.replace(field.metadata["option"], name=field.name) for field in fields}


def check_options(owner: Any) -> None:
    """Raise InputError if an option of this dataclass instance has a value it does not allow."""
    for name, declared in options_of(owner).items():
        declared.check(getattr(owner, name))


def look_up(name: str, known: Mapping[str, Any], what: str) -> Any:
    """`known[name]`, or an InputError that suggests the nearest name."""
    if name in known:
        return known[name]
    near = get_close_matches(name, list(known), n=1)
    hint = f"Did you mean {near[0]}?" if near else f"Choose from {', '.join(known)}."
    raise InputError(f"There is no {what} called {name!r}. {hint}")


def format_value(value: Value) -> str:
    """The text that `Option.parse` reads back."""
    return str(value).lower() if isinstance(value, bool) else str(value)
