"""Progress out, cancelling in.

The monitor travels in a context variable, because scikit-learn's `fit` and `transform` have no place for it.
Outside `monitored`, every function here does nothing.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace

from metricstudio.core.errors import Cancelled

Listener = Callable[[object], None]

_SECONDS_BETWEEN_REPORTS = 0.05


@dataclass(frozen=True)
class Progress:
    """How far the whole job is."""

    fraction: float
    text: str
    seconds_left: float | None


class Monitor:
    """One job's link to whoever started it. `listener` gets each event, on the job's thread."""

    def __init__(self, listener: Listener = lambda event: None) -> None:
        self.listener = listener
        self._cancelled = threading.Event()
        self._started = time.monotonic()
        self._history = deque([(self._started, 0.0)])
        self._reported_at = 0.0
        self._last = Progress(0.0, "", None)

    def cancel(self) -> None:
        """Make the job raise `Cancelled` at its next checkpoint. Safe from any thread."""
        self._cancelled.set()

    @property
    def cancelled(self) -> bool:
        return self._cancelled.is_set()

    def advance(self, fraction: float, text: str) -> None:
        now = time.monotonic()
        if text == self._last.text and now - self._reported_at < _SECONDS_BETWEEN_REPORTS:
            return
        fraction = min(1.0, max(fraction, self._last.fraction))
        # The stages' shares are guesses, so the pace is that of the later part of the time so far.
        elapsed, history = now - self._started, self._history
        history.append((now, fraction))
        while len(history) > 2 and now - history[1][0] > max(3, 0.6 * elapsed):
            history.popleft()
        seconds, gained = now - history[0][0], fraction - history[0][1]
        left = seconds * (1 - fraction) / gained if gained > 0.005 and elapsed > 1 else None
        self._reported_at, self._last = now, Progress(fraction, text, left)
        self.listener(self._last)


@dataclass(frozen=True)
class _Scope:
    monitor: Monitor | None = None
    listener: Listener | None = None
    start: float = 0.0
    width: float = 1.0
    text: str = ""


_IDLE = _Scope()
_scope: ContextVar[_Scope] = ContextVar("progress", default=_IDLE)


@contextmanager
def _entered(scope: _Scope) -> Iterator[None]:
    token = _scope.set(scope)
    try:
        yield
    finally:
        _scope.reset(token)


def monitored(monitor: Monitor | None) -> AbstractContextManager[None]:
    """Send the block's progress and events to `monitor`. None keeps the current one."""
    return _entered(_Scope(monitor, monitor.listener) if monitor else _scope.get())


def intercepted(listener: Listener | None) -> AbstractContextManager[None]:
    """Hand the block's `emit` events to `listener` instead, or drop them. Progress flows on."""
    return _entered(replace(_scope.get(), listener=listener))


def current_listener() -> Listener:
    """Where `emit` sends events now."""
    return _scope.get().listener or (lambda event: None)


@contextmanager
def part(start: float, end: float, text: str | None = None) -> Iterator[None]:
    """Run the block as the stretch from `start` to `end` of the enclosing part, on a scale of 0 to 1."""
    outer = _scope.get()
    start, width = outer.start + start * outer.width, (end - start) * outer.width
    with _entered(replace(outer, start=start, width=width, text=text or outer.text)):
        if text:
            report(0.0)
        yield


def checkpoint() -> None:
    """Raise `Cancelled` if the user has stopped the job."""
    monitor = _scope.get().monitor
    if monitor and monitor.cancelled:
        raise Cancelled


def report(fraction: float) -> None:
    """Say how much of the current part is done. Also a checkpoint."""
    checkpoint()
    scope = _scope.get()
    if scope.monitor:
        scope.monitor.advance(scope.start + fraction * scope.width, scope.text)


def emit(event: object) -> None:
    """Pass on something to show, such as a point of a loss curve."""
    current_listener()(event)
