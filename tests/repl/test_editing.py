import pytest
from hypothesis import given
from hypothesis import strategies as st

from uql_repl.editing import indentation, is_ready
from uql_repl.highlighting import spans


@pytest.mark.parametrize(
    "text",
    [
        "",
        "return 1",
        'return "a;b" // why not (',
        "find().nodes() as n\nreturn n.end order by n.age desc",
        "find().nodes() as n return n.@",
        "find().nodes() as n;",
        "find().nodes() as n\n  ",
        "find().nodes(;",
        "algo(degree).params()",
        "algo(degree).params().write()",
        "explain find().nodes()",
        'insert().into(@user).nodes({_id: "A"})',
        "find().nodes() as n delete().nodes(n)",
        "update().nodes().set({age: 1})",
        "show().algo()",
        "nonsense",
        "fnd().nodes()",
        "\\load it's (\"here",
    ],
)
def test_enter_runs(text):
    assert is_ready(text)


@pytest.mark.parametrize(
    "text",
    [
        "find().nodes({",
        'return "a;',
        'return "a\n',
        "return 1 /* ; ",
        "return 1,",
        "return 1 +",
        "return 1 as",
        "find().",
        "find().nodes() as n",
        "find().nodes() as n // return n",
        "find().nodes() as n where n.return > 1",
        "find().nodes() as n call { with n return 1 as one }",
        "return 1; find().nodes() as n",
        "uncollect [1, 2] as x",
        "algo(degree).params() as a",
        "n().e()",
        "create()",
        "insert().into(@user)",
        "update().nodes({age > 1})",
    ],
)
def test_enter_waits(text):
    assert not is_ready(text)


@pytest.mark.parametrize(
    ("text", "steps"), [("find()", 0), ("nodes([{", 1), ("nodes([\n{", 2), ("nodes([\n{a: 1},", 1), ('f("(a', 0)]
)
def test_a_new_line_is_indented_within_brackets(text, steps):
    assert indentation(text) == "  " * steps


def test_each_kind_of_word_has_its_colour():
    text = 'FIND().nodes({@user.in > 1.5}) As n /* as */ return {order: $k, t: "as'
    assert [span for span in spans(text) if span[0]] == [
        ("call", "FIND"), ("call", "nodes"), ("schema", "@"), ("schema", "user"), ("number", "1.5"), ("keyword", "As"),
        ("comment", "/* as */"), ("keyword", "return"), ("parameter", "$k"), ("open_string", '"as'),
    ]  # fmt: skip


@given(st.text() | st.text("\\\"'`/*@.$({ \na1"))
def test_highlighting_keeps_the_text(text):
    assert "".join(piece for _, piece in spans(text)) == text
