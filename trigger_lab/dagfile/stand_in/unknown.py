"""A value that we do not have, such as a Variable's. It spreads, and says when it is relied on."""

from __future__ import annotations

import operator
import re
import sys
from collections.abc import Callable, Collection, Iterator
from typing import Any, Self

from ...dag.wiring import Graph, Node
from ..reader.places import here, is_users
from .reading import FILE

NO_GUESS: Any = object()
MOST_TESTS = 100  # on one line. Then the test turns false, which ends a loop or a recursion
REAL = "To read the file with a real Airflow, pass python= or --python."
ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor")


class Unknown(str):
    """`origin` names the value, `advice` says how to supply it, and `guess` is its default.

    It is a string, so that Python's own code takes it where it wants one.
    """

    OWN: tuple[str, ...] = ("OWN",)
    _origin: str
    _advice: str
    _guess: Any

    def __new__(cls, origin: str, advice: str, guess: Any = NO_GUESS) -> Self:
        word = "_".join(re.findall(r"[^\W_]+", origin.rpartition(" ")[2])[-3:]).lower()
        self = super().__new__(cls, f"unknown_{word}" if guess is NO_GUESS else str(guess))
        self._origin, self._advice, self._guess = origin, advice, guess
        if guess is NO_GUESS:
            FILE.texts[str.__str__(self)] = self
        return self

    def _doubt(self, what: str, dag: Any = None) -> None:
        used = "" if self._guess is NO_GUESS else " Its default was used."
        text = f"{what} {self._origin}, which is not available here.{used} {self._advice}"
        FILE.doubt(text, dag, self._origin)

    def _then(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """The result of a call that was given this value. With guesses for all, it is made."""
        values, named = [guess_of(a) for a in args], {k: guess_of(v) for k, v in kwargs.items()}
        guess = NO_GUESS
        if all(value is not NO_GUESS for value in [*values, *named.values()]):
            try:
                guess = function(*values, **named)
            except Exception:  # the real value may suit it where the default does not
                guess = NO_GUESS
        return self._giving(guess)

    def _giving(self, guess: Any) -> Any:
        """A value that came from this one. A task or a DAG stays itself, so it can be wired."""
        parts = guess if isinstance(guess, list | tuple) else [guess]
        if any(isinstance(part, Graph | Node) and not isinstance(part, str) for part in parts):
            self._doubt("this line depends on")
            return guess
        return Unknown(self._origin, self._advice, guess_of(guess))

    def __getattribute__(self, name: str) -> Any:
        if name.startswith("_") or name in type(self).OWN:
            return super().__getattribute__(name)
        return self._part(name)

    def _part(self, name: str) -> Any:
        if name == "keys" and self._guess is NO_GUESS:  # for **unknown
            return lambda: self._doubt("the keys on this line come from") or ()  # type: ignore[func-returns-value]
        return self._then(getattr, self, name)

    def _as_dag(self) -> Any:
        """What it stands for as the `dag=` of a task."""
        return self

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._then(lambda called, *a, **k: called(*a, **k), self, *args, **kwargs)

    def __bool__(self) -> bool:
        if sys._getframe(1).f_globals.get("__name__") in ("typing", "annotationlib"):
            return False  # Union[...] compares its types, which shapes no DAG
        self._doubt("this condition depends on")
        count = FILE.tests[here()] = FILE.tests.get(here(), 0) + 1
        return count < MOST_TESTS if self._guess is NO_GUESS else bool(self._guess)

    def __iter__(self) -> Iterator[Any]:
        self._doubt("this line loops over")
        if self._guess is NO_GUESS or self._guess is None:
            return iter([self])  # one item shows a loop's shape
        return (item for item in self._guess)

    def _unpacked(self, count: int) -> list[Any]:
        """Its parts in `key, value = unknown`, which shapes no graph."""
        if self._guess is NO_GUESS or self._guess is None:
            return [self] * count
        return [Unknown(self._origin, self._advice, part) for part in self._guess]

    def __contains__(self, item: object) -> bool:
        return bool(self._then(operator.contains, self, item))

    def __index__(self) -> int:
        self._doubt("this line needs a number from")
        return 1 if self._guess is NO_GUESS else int(self._guess)

    def __len__(self) -> int:
        return int(self._then(len, self))

    def __hash__(self) -> int:
        return hash(str.__str__(self))

    def __str__(self) -> str:
        FILE.printed.append(self)
        return str.__str__(self)

    def __format__(self, spec: str) -> str:
        text = str(self)
        return text if self._guess is NO_GUESS else format(self._guess, spec)

    def __ne__(self, other: object) -> Any:
        result = self._then(operator.ne, self, other)
        return False if result._guess is NO_GUESS and self == other else result

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None: ...

    def __setitem__(self, key: object, value: object) -> None:
        self._then(operator.setitem, self, key, value)

    def __deepcopy__(self, memo: object = None) -> Self:
        return self

    __copy__ = __deepcopy__


def _spread(name: str, reflected: bool = False) -> None:
    function = getattr(operator, f"__{name}__")

    def method(self: Unknown, *others: Any) -> Any:
        return self._then(function, *((*others, self) if reflected else (self, *others)))

    setattr(Unknown, f"__{'r' if reflected else ''}{name}__", method)


for _name in (*ARITHMETIC, "getitem", "neg", "invert", "eq", "lt", "le", "gt", "ge"):
    _spread(_name)
for _name in ARITHMETIC:
    _spread(_name, reflected=True)


def guess_of(value: Any) -> Any:
    return value._guess if isinstance(value, Unknown) else value


def inside(text: str) -> Unknown | None:
    """The unknown value that this text was made from, if any."""
    if isinstance(text, Unknown):
        return text
    lower = text.lower() if FILE.texts else ""
    return next((value for part, value in FILE.texts.items() if part in lower), None)


def not_kept(owner: str, name: str, names: Collection[str]) -> Unknown:
    """For a `__getattr__`: one of the `names` that Airflow has and we lack, if the user asks."""
    if name in names and is_users(sys._getframe(2).f_code.co_filename):
        return Unknown(f"`{owner}.{name}`", REAL)
    raise AttributeError(f"{owner} has no attribute {name!r}")


def settled(value: Any, what: str, dag: Any = None) -> Any:
    """A value that the graph depends on. If it is unknown: a doubt, and its default or None."""
    if isinstance(value, str) and (unknown := inside(value)) is not None:
        unknown._doubt(f"{what} comes from", dag)
    return None if (value := guess_of(value)) is NO_GUESS else value


def settled_id(name: Any, what: str, dag: Any = None) -> Any:
    """An id, as plain text even if it is unknown."""
    value = settled(name, what, dag)
    return str(name) if isinstance(name, Unknown) and not isinstance(value, str) else value
