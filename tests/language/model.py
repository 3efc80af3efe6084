"""The operators and functions in plain Python, one value at a time: the oracle for the columnar ones."""

import calendar
import json
import math
import operator
import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal

EPOCH = datetime(1970, 1, 1)
SECONDS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}
REFUSALS = (ArithmeticError, ValueError)


def need(condition):
    if not condition:
        raise ValueError


def kind(value):
    return "number" if type(value) in (int, float) else type(value)


def strict(function, *takes):
    """Null gives null; any other argument goes through its reader first."""

    def run(*values):
        if any(value is None for value in values):
            return None
        return function(*(read(value) for read, value in zip(takes, values, strict=True)))

    return run


def reader(*types):
    def read(value):
        need(type(value) in types)
        return value

    return read


number, text, listed, sized = reader(int, float), reader(str), reader(list), reader(list, str)


def anything(value):
    return value


def integer(value):
    need(number(value) == int(value))
    return value if type(value) is int else checked(int(value))


def natural(value):
    need(integer(value) >= 0)
    return integer(value)


def time(value):
    if type(value) is datetime:
        return value
    need(re.fullmatch(r"\d{4}-\d\d-\d\d( [\d:.]+)?", text(value)))
    return datetime.fromisoformat(value)


def checked(result):
    need(math.isfinite(result) if type(result) is float else -(2**63) <= result < 2**63)
    return result


def truth(value):
    return None if value is None else bool(reader(bool, int, float)(value))


def both(left, right):
    """The sides are functions, since the right one may not run."""
    if (first := truth(left())) is False or (second := truth(right())) is False:
        return False
    return first and second


def either(left, right):
    return negation(both(lambda: negation(left()), lambda: negation(right())))


def negation(value):
    return None if value is None else not truth(value)


def exclusive(left, right):
    sides = truth(left), truth(right)
    return None if None in sides else sides[0] != sides[1]


def comparable(left, right):
    if {type(left), type(right)} == {datetime, str}:
        return time(left), time(right)
    need(kind(left) == kind(right))
    return left, right


def ordering(relation):
    def run(left, right):
        left, right = comparable(left, right)
        need(type(left) not in (list, dict))
        return relation(left, right)

    return strict(run, anything, anything)


def equal(left, right):
    return None if left is None or right is None else member_equal(*comparable(left, right))


def member_equal(left, right):
    if left is None or right is None:
        return None
    try:
        left, right = comparable(left, right)
    except ValueError:
        return False
    if type(left) is dict:
        return left.keys() == right.keys() and member_equal(list(left.values()), [right[key] for key in left])
    if type(left) is not list:
        return left == right
    verdicts = list(map(member_equal, left, right))
    return False if len(left) != len(right) or False in verdicts else None if None in verdicts else True


def among(value, members):
    if members is None:
        return None
    for member in listed(members):
        if {type(value), type(member)} == {datetime, str}:
            comparable(value, member)
    verdicts = [member_equal(value, member) for member in members]
    return True if True in verdicts else None if None in verdicts else False


def between(relation):
    def run(value, ends):
        need(len(ends) == 2)
        above, below = ordering(relation)(ends[0], value), ordering(relation)(value, ends[1])
        return both(lambda: above, lambda: below)

    return strict(run, anything, listed)


def identity(value):
    """Equal just for the values that grouping takes as one."""
    if type(value) is list:
        return list, tuple(map(identity, value))
    if type(value) is dict:
        return dict, frozenset((key, identity(member)) for key, member in value.items())
    return kind(value), value


def distinct(values):
    firsts = {}
    for value in values:
        firsts.setdefault(identity(value), value)
    return list(firsts.values())


def paired(left, right, *, wanted):
    unused, kept = list(map(identity, right)), []
    for member in left:
        if found := identity(member) in unused:
            unused.remove(identity(member))
        kept += [member] if found == wanted else []
    return kept


def add(left, right):
    return left + right if type(left) is type(right) is str else checked(number(left) + number(right))


def remainder(left, right):
    need(right != 0)
    if type(left) is type(right) is int:
        return checked(abs(left) % abs(right) * (-1 if left < 0 else 1))
    return math.fmod(left, right)


def at(target, index):
    if type(target) is dict:
        return target.get(text(index))
    index = integer(index)
    return target[index] if -len(listed(target)) <= index < len(target) else None


def sliced(members, first, last):
    first, last = (index + len(members) if index < 0 else index for index in (first, last))
    return [member for index, member in enumerate(members) if first <= index <= last]


def rounded(value, digits=0):
    step = Decimal(1).scaleb(-max(-400, min(digits, 400)))
    result = Decimal(repr(value)).quantize(step, ROUND_HALF_UP, Context(prec=2000))
    return value if type(value) is int and digits >= 0 else checked(type(value)(result))


def date_add(start, count, unit):
    if unit in SECONDS:
        return start + timedelta(seconds=count * SECONDS[unit])
    need(unit in ("year", "month"))
    year, month = divmod(start.year * 12 + start.month - 1 + count * (12 if unit == "year" else 1), 12)
    need(1 <= year <= 9999)
    return start.replace(year, month + 1, min(start.day, calendar.monthrange(year, month + 1)[1]))


def date_diff(end, start, unit):
    need(unit in SECONDS)
    return abs(end - start) // timedelta(seconds=SECONDS[unit]) * (-1 if end < start else 1)


def to_number(value):
    if type(value) is str:
        if re.fullmatch(r"\s*[+-]?\d+\s*", value):
            return int(value)
        return float(value) if re.fullmatch(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*", value) else None
    if type(value) is datetime:
        return Decimal((value - EPOCH) // timedelta(microseconds=1)) / 10**6
    return value if type(value) in (int, float, bool) else None


def conversion(target):
    return strict(lambda value: None if to_number(value) is None else checked(target(to_number(value))), anything)


def shown(value):
    """The form that `to_dict` gives."""
    if type(value) is list:
        return list(map(shown, value))
    if type(value) is dict:
        return {key: shown(member) for key, member in value.items()}
    return value.isoformat(" ") if type(value) is datetime else value


def to_string(value):
    form = shown(value)
    return form if type(form) is str else json.dumps(form, ensure_ascii=False, separators=(",", ":"))


def of_doubles(function, count=1):
    return strict(lambda *values: checked(function(*map(float, values))), *[number] * count)


def to_whole(step):
    return strict(lambda value: value if type(value) is int else checked(step(value)), number)


def arithmetic(combine):
    return strict(lambda left, right: checked(combine(left, right)), number, number)


# By the text of a call, in which each placeholder names the kind of value that it is meant for.
OPERATIONS = {
    "NUMBER + NUMBER": strict(add, anything, anything),
    "TEXT + TEXT": strict(add, anything, anything),
    "NUMBER - NUMBER": arithmetic(operator.sub),
    "NUMBER * NUMBER": arithmetic(operator.mul),
    "NUMBER / NUMBER": arithmetic(operator.truediv),
    "NUMBER % NUMBER": strict(remainder, number, number),
    "- NUMBER": strict(lambda value: checked(-value), number),
    "SAME == SAME": equal,
    "SAME != SAME": lambda left, right: negation(equal(left, right)),
    "SAME < SAME": ordering(operator.lt),
    "SAME <= SAME": ordering(operator.le),
    "SAME > SAME": ordering(operator.gt),
    "SAME >= SAME": ordering(operator.ge),
    "SAME <> [SAME, SAME]": lambda value, *ends: between(operator.lt)(value, list(ends)),
    "NUMBER <=> LIST": between(operator.le),
    "ANY in LIST": among,
    "ANY nin LIST": lambda value, members: negation(among(value, members)),
    "SAME in [SAME, SAME]": lambda value, *members: among(value, list(members)),
    "TEXT contains TEXT": strict(operator.contains, text, text),
    "ANY is null": lambda value: value is None,
    "ANY is not null": lambda value: value is not None,
    "! TRUTH": negation,
    "TRUTH && TRUTH": lambda left, right: both(lambda: left, lambda: right),
    "TRUTH || TRUTH": lambda left, right: either(lambda: left, lambda: right),
    "TRUTH xor TRUTH": exclusive,
    "TRUTH && 6 / NUMBER": lambda test, by: both(lambda: test, lambda: arithmetic(operator.truediv)(6, by)),
    "case when TRUTH then ANY else ANY end": lambda test, then, other: then if truth(test) else other,
    "case SAME when SAME then ANY end": lambda subject, when, then: then if equal(subject, when) else None,
    "[ANY, ANY]": lambda *members: list(members),
    "{k: ANY, j: ANY}": lambda k, j: {"k": k, "j": j},
    "OBJECT.k": strict(lambda entries: entries.get("k"), reader(dict)),
    "LIST[INDEX]": strict(at, anything, anything),
    "LIST[INDEX:INDEX]": strict(sliced, listed, integer, integer),
    "coalesce(ANY, ANY, ANY)": lambda *values: next((value for value in values if value is not None), None),
    "ifnull(SAME, SAME)": lambda value, other: other if value is None else value,
    "size(LIST)": strict(len, sized),
    "size(TEXT)": strict(len, sized),
    "head(LIST)": strict(lambda members: at(members, 0), listed),
    "append(LIST, ANY)": lambda members, added: None if members is None else [*listed(members), added],
    "listContains(LIST, ANY)": lambda members, value: among(value, members),
    "listUnion(LIST, LIST)": strict(lambda left, right: distinct(left + right), listed, listed),
    "intersection(LIST, LIST)": strict(lambda left, right: paired(left, right, wanted=True), listed, listed),
    "difference(LIST, LIST)": strict(lambda left, right: paired(left, right, wanted=False), listed, listed),
    "reduce(t = [], x in LIST | append(t, [x]))": strict(lambda members: [[member] for member in members], listed),
    "lower(TEXT)": strict(str.lower, text),
    "upper(TEXT)": strict(str.upper, text),
    "reverse(TEXT)": strict(lambda value: value[::-1], text),
    "trim(TEXT)": strict(str.strip, text),
    "ltrim(TEXT)": strict(str.lstrip, text),
    "rtrim(TEXT)": strict(str.rstrip, text),
    "left(TEXT, INDEX)": strict(lambda value, count: value[:count], text, natural),
    "right(TEXT, INDEX)": strict(lambda value, count: value[max(len(value) - count, 0) :], text, natural),
    "substring(TEXT, INDEX, INDEX)": strict(lambda value, start, count: value[start:][:count], text, natural, natural),
    "startsWith(TEXT, TEXT)": strict(str.startswith, text, text),
    "endsWith(TEXT, TEXT)": strict(str.endswith, text, text),
    "replace(TEXT, TEXT, TEXT)": strict(lambda s, old, new: s.replace(old, new) if old else s, text, text, text),
    "split(TEXT, TEXT)": strict(lambda value, mark: value.split(mark) if mark else list(value), text, text),
    "abs(NUMBER)": strict(lambda value: checked(abs(value)), number),
    "ceil(NUMBER)": to_whole(math.ceil),
    "floor(NUMBER)": to_whole(math.floor),
    "round(NUMBER)": strict(rounded, number),
    "round(NUMBER, INDEX)": strict(rounded, number, integer),
    "pow(NUMBER, NUMBER)": of_doubles(math.pow, 2),
    "cot(NUMBER)": of_doubles(lambda angle: 1 / math.tan(angle)),
    **{
        f"{name}(NUMBER)": of_doubles(getattr(math, name))
        for name in ("sqrt", "exp", "log", "sin", "cos", "tan", "asin", "acos", "atan")
    },
    **{f"{name}(TIME)": strict(operator.attrgetter(name), time) for name in ("year", "month", "day")},
    "dayOfWeek(TIME)": strict(lambda value: value.isoweekday() % 7 + 1, time),
    "dateAdd(TIME, INDEX, UNIT)": strict(date_add, time, integer, text),
    "dateDiff(TIME, TIME, UNIT)": strict(date_diff, time, time, text),
    'dateFormat(TIME, "%d %b %H:%M %j %A")': strict(lambda value: value.strftime("%d %b %H:%M %j %A"), time),
    "toInteger(ANY)": conversion(int),
    "toInteger(TEXT)": conversion(int),
    "toDouble(ANY)": conversion(float),
    "toDouble(TEXT)": conversion(float),
    "toString(ANY)": strict(to_string, anything),
    "JSON_decode(toString([ANY]))": lambda value: [shown(value)],
}
