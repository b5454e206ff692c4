"""What a run has finished so far, by name. `engine.resume` saves it and brings it back."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import RLock
from typing import Any, TypeVar

from quiredist.runs.codec import decode, encode, storable

Value = TypeVar("Value")


@dataclass
class Reduction:
    """The merged results of some tasks of a stream, which are known by their places in it."""

    state: Any
    cost: float = 0.0
    first_missing: int = 0
    later: set[int] = field(default_factory=set)

    def has(self, place: int) -> bool:
        return place < self.first_missing or place in self.later

    def mark(self, place: int, cost: float) -> None:
        self.cost += cost
        self.later.add(place)
        while self.first_missing in self.later:
            self.later.remove(self.first_missing)
            self.first_missing += 1


storable(Reduction)


class Ledger:
    """The entries of all scopes. Any thread may change them while another takes snapshots."""

    def __init__(self, entries: dict[str, bytes]) -> None:
        self.failure: Exception | None = None
        """Why the last snapshot could not be saved."""
        self._encoded = entries
        self._changed: dict[str, Any] = {}
        self._lock = RLock()  # a merge may forget the steps that led to its result

    def get(self, name: str) -> Any:
        with self._lock:
            if name in self._changed:
                return decode(encode(self._changed[name]))  # the first reader may be changing it
            return decode(self._encoded[name]) if name in self._encoded else None

    @contextmanager
    def changing(self, name: str, value: Any) -> Iterator[None]:
        with self._lock:
            # If Ctrl-C strikes halfway through a merge, the last snapshot's entry stands.
            self._changed.pop(name, None)
            yield
            self._changed[name] = value

    def forget(self, prefix: str) -> None:
        with self._lock:
            for entries in (self._encoded, self._changed):
                for name in [name for name in entries if name.startswith(prefix)]:
                    del entries[name]

    def snapshot(self) -> dict[str, bytes]:
        with self._lock:
            self._encoded |= {name: encode(value) for name, value in self._changed.items()}
            self._changed.clear()
            return dict(self._encoded)


@dataclass(frozen=True)
class Journal:
    """One scope of a ledger. Without a ledger, nothing is kept.

    Within one run and scope, a name must always stand for the same value: use a `fingerprint`
    of whatever can differ.
    """

    ledger: Ledger | None = None
    scope: str = ""

    def within(self, name: str) -> "Journal":
        """For the steps towards `name`, which are forgotten once that is remembered."""
        return Journal(self.ledger, f"{self.scope}{name}/")

    def remember(self, name: str, compute: Callable[[], Value]) -> Value:
        """`compute()`, unless it is known. The result must not be changed afterwards."""
        if (known := self.get(name)) is not None:
            return known
        result = compute()
        with self.changing(name, result):
            pass
        self.within(name).forget()
        return result

    def get(self, name: str) -> Any:
        self.check()
        return self.ledger.get(self.scope + name) if self.ledger else None

    @contextmanager
    def changing(self, name: str, value: Any) -> Iterator[None]:
        """Enter `value` as it is after the block. No snapshot sees it halfway."""
        if self.ledger:
            with self.ledger.changing(self.scope + name, value):
                yield
        else:
            yield

    def forget(self) -> None:
        if self.ledger:
            self.ledger.forget(self.scope)

    def check(self) -> None:
        """Stops work that can no longer be saved."""
        if self.ledger and self.ledger.failure:
            raise self.ledger.failure
