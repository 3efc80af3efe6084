"""Our loop over the LALR tables against Lark's own parser, on the scripts' statements and on broken copies."""

import random
import re

import lark

from tests.language import golden
from uql_grammar import KEYWORDS, split
from uql_grammar.automaton import END, Unexpected, build
from uql_grammar.tables import lark_parser

INSERTS = [*sorted(KEYWORDS), *"()[]{}.,:@*|=!<-/#'`é$", "<=>", "||", "/* */", "// x\n", "/*", "1e", ""]


class Recorder:
    """Gives each rule as its name and parts."""

    def __getattr__(self, rule):
        if rule.startswith("_") or rule.isupper():
            raise AttributeError(rule)
        return lambda parts: (rule, *map(described, parts))


def described(part):
    return (part.type, str(part), part.start_pos, part.end_pos) if isinstance(part, str) else part


def ours(text):
    try:
        return build(text, Recorder())
    except Unexpected as error:
        return error.token.type, error.token.end_pos, error.expected - {END}


def theirs(parser, text):
    try:
        return parser.parse(text)
    except lark.UnexpectedCharacters as error:
        return "", error.pos_in_stream + 1, error.allowed
    except lark.UnexpectedToken as error:
        return error.token.type, error.token.end_pos or 0, error.accepts - {END}


def test_trees_and_errors_are_those_of_lark():
    parser, chance = lark_parser(Recorder()), random.Random(1)
    scripts = (case.statement for script in golden.SCRIPTS for case in golden.cases(script))
    for text in ["", *(piece.text for script in scripts for piece in split(script))]:
        words = re.findall(r"\w+|\W", text)
        at = chance.randrange(len(words) + 1)
        broken = [*words[:at], chance.choice(INSERTS), *words[at + chance.randrange(2) :]]
        for each in (text, "".join(broken), "".join(words[:at])):
            assert ours(each) == theirs(parser, each), each
