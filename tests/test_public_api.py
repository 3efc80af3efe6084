"""What `import uql` offers is documented, and named as users know it."""

import inspect
import pickle
import traceback
from functools import cached_property

import pytest

import uql

EXPORTED = {name: getattr(uql, name) for name in uql.__all__}
DEFINED = {name: value for name, value in EXPORTED.items() if inspect.isclass(value) or inspect.isfunction(value)}


def public_members(owner):
    for base in getattr(owner, "__mro__", ()):
        if base.__module__.startswith("uql"):
            for name, member in vars(base).items():
                is_code = inspect.isfunction(member) or isinstance(member, property | cached_property | classmethod)
                if is_code and not name.startswith("_"):
                    yield name


@pytest.mark.parametrize("name", DEFINED)
def test_everything_public_has_a_docstring(name):
    value = DEFINED[name]
    assert value.__doc__ and not value.__doc__.startswith(f"{name}(")  # a dataclass makes one up from its fields
    assert [member for member in public_members(value) if not inspect.getdoc(getattr(value, member))] == []


@pytest.mark.parametrize(
    ("fail", "shown"),
    [
        (lambda db: db.execute("return ("), "ParseError"),
        (lambda db: db.execute('return 1 + "a"'), "MismatchError"),
        (lambda db: db.execute("return 1 as a")["b"], "UnknownItemError"),
        (lambda db: db.algo.page_rang, "UnknownAlgorithmError"),
    ],
)
def test_a_traceback_shows_an_error_by_its_public_name(fail, shown):
    with pytest.raises(uql.Error) as caught:
        fail(uql.connect())
    assert traceback.format_exception_only(caught.value)[0].startswith(f"uql.{shown}: ")
    assert type(pickle.loads(pickle.dumps(caught.value))) is EXPORTED[shown]
