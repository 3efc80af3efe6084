"""The quick `@dataclass` against the standard one."""

import dataclasses
import inspect
import pickle
from dataclasses import KW_ONLY, field, fields, replace
from typing import ClassVar

import pytest

from uql_engine import classes


def declared(decorator, **options):
    @decorator(**options)
    class Base:
        first: int
        hidden: int = field(compare=False, repr=False)
        _: KW_ONLY
        named: tuple = ()
        shared: ClassVar[int] = 1

    @decorator(**options)
    class Derived(Base):
        made: tuple = field(default_factory=lambda: (1, 2))
        fixed: int = field(default=7, init=False)
        fresh: frozenset = field(default_factory=frozenset, init=False)

        def __post_init__(self):
            if self.first < 0:
                raise ValueError

    return Base, Derived


TRIALS = [
    lambda base, derived: repr(derived(1, 2)),
    lambda base, derived: vars(derived(first=1, hidden=2, made=(), named=(3,))),
    lambda base, derived: (vars(derived(1, 2, (5,))), vars(base(1, 2))),
    lambda base, derived: derived(1),
    lambda base, derived: base(1, 2, 3),
    lambda base, derived: derived(1, 2, fixed=3),
    lambda base, derived: derived(-1, 2),
    lambda base, derived: [base(1, 2) == other for other in (base(1, 3), base(2, 2), derived(1, 2), 1)],
    lambda base, derived: len({derived(1, 2), derived(1, 3), derived(2, 2)}),
    lambda base, derived: setattr(derived(1, 2), "first", 3),
    lambda base, derived: delattr(derived(1, 2), "first"),
    lambda base, derived: vars(replace(derived(1, 2), first=4)),
    lambda base, derived: ([each.name for each in fields(derived)], derived.__match_args__),
    lambda base, derived: str(inspect.signature(base)),
    lambda base, derived: vars(type("Plain", (base,), {})(1, 2)),
    lambda base, derived: setattr(type("Plain", (base,), {})(1, 2), "other", 3),
]


def outcome(trial, decorator, options):
    try:
        return trial(*declared(decorator, **options))
    except (TypeError, ValueError, AttributeError) as error:
        return type(error)


@pytest.mark.parametrize("options", [{}, {"frozen": True}, {"eq": False}, {"frozen": True, "kw_only": True}], ids=str)
def test_it_behaves_as_the_standard_decorator(options):
    for trial in TRIALS:
        assert outcome(trial, classes.dataclass, options) == outcome(trial, dataclasses.dataclass, options)


@classes.dataclass(frozen=True)
class Point:
    x: int


def test_frozen_instances_can_be_pickled():
    assert pickle.loads(pickle.dumps(Point(3))) == Point(3)
