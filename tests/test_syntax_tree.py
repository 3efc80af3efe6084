import pytest

from uql_grammar import parse


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("return count(n.age) + 1", "  return COUNT( n.age )+1", True),
        ("return count(n.age)", "return count(distinct n.age)", False),
        ("return [1]", "return [1.0]", False),
        ("return [1]", "return [true]", False),
        ("return a", "return $a", False),
    ],
)
def test_trees_are_equal_when_they_say_the_same(one, other, same):
    one, other = parse(one), parse(other)
    assert (one == other, one != other, len({one, other})) == (same, not same, 2 - same)
