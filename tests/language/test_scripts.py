import pytest

import uql
from tests.language import golden

EVERYTHING = "find().nodes() as n find().edges() as e return n{*}, e{*}"


@pytest.mark.parametrize("script", golden.SCRIPTS, ids=lambda script: script.stem)
def test_script_gives_its_recorded_output(script):
    db = golden.rail_network()
    for case in golden.cases(script):
        assert golden.output_of(db, case.statement) == case.output, case.statement


def test_failed_statements_change_nothing():
    def state():
        return [db.execute(query).to_dict() for query in (EVERYTHING, "show().graph().schema().property().index()")]

    db = golden.rail_network()
    before = state()
    for case in golden.cases(golden.FOLDER / "scripts" / "errors.txt"):
        with pytest.raises(uql.Error):
            db.execute(case.statement)
        assert state() == before, case.statement


def test_a_printed_path_shows_what_it_carries():
    paths = golden.rail_network().execute('n({_id == "X"}).e().n() as p return p{name}')
    assert paths["p"].text_frame().item() == 'X {name: "Yard"} <-[spur]- D {name: "Dogwood"}'
