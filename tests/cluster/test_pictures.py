from tests.pictures.support import Drawn, drawn_task


def test_a_projection_of_files_is_drawn_without_its_edges(db, tmp_path):
    (path := tmp_path / "edges.csv").write_text("src,dst\n1,2\n2,3\n")
    db.execute('create().projection("big").from($path)', {"path": str(path)})
    for drawn in (drawn_task(db, "degree", '{projection: "big"}'), Drawn(db.algo.degree(projection="big").plot().html)):
        assert ({name: facts["degree"] for name, facts in drawn.facts.items()}, drawn.lines) == (
            {"1": "1", "2": "2", "3": "1"},
            set(),
        )
