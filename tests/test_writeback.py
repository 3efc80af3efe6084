import gzip

import polars as pl
import pytest

import uql


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture
def db(out):
    with uql.connect(output_dir=out) as connection:
        connection.load_demo()
        yield connection


def write_degrees(db, name, options=""):
    return db.execute(f"algo(degree).params().write({{file: {{filename: $name, {options}}}}})", {"name": str(name)})


def test_files_have_commas_and_no_header_unless_asked(db, out):
    db.execute('algo(triangle_counting).params().write({file: {filename: "count.csv"}})')
    assert (out / "count.csv").read_text() == "8\n"
    task = db.execute(
        'algo(khop_all).params().write({file: {filename_ids: "khop_ids.csv", filename_num: "khop_num.csv"}})'
    )
    assert task["_task"][0]["result"]["files"] == ["khop_ids.csv", "khop_num.csv"]
    assert (out / "khop_ids.csv").read_text().startswith("Ada,Ben\nAda,Cy\n")
    assert (out / "khop_num.csv").read_text().startswith("Ada,5\nBen,3\n")
    write_degrees(db, "new/folder/d.csv", "header: true")
    assert (out / "new/folder/d.csv").read_text().startswith("_id,degree\nAda,5\n")


@pytest.mark.parametrize(
    ("name", "read"), [("r.csv", pl.read_csv), ("r.PARQUET", pl.read_parquet), ("r.jsonl", pl.read_ndjson)]
)
def test_floats_keep_every_digit(db, out, name, read):
    db.execute("algo(page_rank).params().write({file: {filename: $name, header: true}})", {"name": name})
    assert read(out / name)["rank"].to_list() == db.algo.page_rank()["rank"]


@pytest.mark.parametrize("name", ["d.csv", "d.jsonl"])
def test_a_gz_name_is_compressed(db, out, name):
    write_degrees(db, name)
    write_degrees(db, f"{name}.gz")
    assert gzip.decompress((out / f"{name}.gz").read_bytes()) == (out / name).read_bytes()


@pytest.mark.parametrize("name", ["d.xlsx", "d.JSON", "d.tsv.gz"])
def test_a_name_that_promises_another_format_is_refused(db, out, name):
    with pytest.raises(uql.FileError, match="a table is saved as"):
        write_degrees(db, name)
    assert not list(out.iterdir())


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("../d.csv", "outside the output directory"),
        ("~/d.csv", "outside the output directory"),
        ("link/d.csv", "outside the output directory"),
        ("store/files/d.csv", "inside a database folder"),
        ("catalog.sqlite", "look like a database"),
        ("store", "not a plain file"),
        ("folder/", "not a file name"),
        ("", "not a file name"),
        ("x" * 300, "be written"),
    ],
)
def test_names_that_may_not_be_written(db, out, tmp_path, monkeypatch, name, message):
    monkeypatch.setenv("HOME", str(tmp_path))
    (out / "link").symlink_to(tmp_path)
    (out / "store").mkdir()
    (out / "store" / "catalog.sqlite").touch()
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(uql.FileError, match=message):
        write_degrees(db, name)
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("name", "text", "method"), [("e.csv", "src,dst\na,b\n", "load_edges"), ("s.uql", "return 1", "execute_file")]
)
def test_a_file_that_was_read_is_replaced_only_on_request(db, out, name, text, method):
    (out / name).write_text(text)
    getattr(db, method)(out / name)
    with pytest.raises(uql.FileError, match="overwrite: true"):
        write_degrees(db, f"./{name}")
    assert (out / name).read_text() == text
    write_degrees(db, name, "overwrite: true")
    assert (out / name).read_text().startswith("Ada,5\n")


@pytest.mark.parametrize("second", ["plain/num.csv", "./ids.csv"])
def test_files_are_written_all_or_none(db, out, second):
    (out / "plain").touch()
    (out / "ids.csv").write_text("old")
    with pytest.raises(uql.FileError):
        db.execute('algo(khop_all).write({file: {filename_ids: "ids.csv", filename_num: $n}})', {"n": second})
    assert (out / "ids.csv").read_text() == "old"
    assert sorted(path.name for path in out.iterdir()) == ["ids.csv", "plain"]


def test_formulas_are_defused_and_load_restores_them(out):
    ids = ["=1+1", "+cmd|x", "@SUM(A1)", "-5", "@ann", 'a,"b"']
    db = uql.connect(output_dir=out)
    db.load_nodes(pl.DataFrame({"_id": ids}))
    write_degrees(db, "safe.csv", "header: true")
    assert pl.read_csv(out / "safe.csv")["_id"].to_list() == ["'=1+1", "'+cmd|x", "'@SUM(A1)", *ids[3:]]
    write_degrees(db, "raw.csv", "header: true, raw: true")
    assert pl.read_csv(out / "raw.csv")["_id"].to_list() == ids
    db.execute('algo(connected_component).write({file: {filename_ids: "lists.csv"}})')
    assert (out / "lists.csv").read_text().startswith("1,'=1+1\n")
    again = uql.connect()
    again.load_nodes(out / "safe.csv")
    assert again.nodes()["_id"] == ids


def test_a_property_goes_to_every_schema_and_is_null_without_a_result(db):
    db.execute('algo(closeness_centrality).params().write({db: {property: "centrality"}})')
    assert db.nodes()["centrality"] == db.algo.closeness_centrality()["centrality"]
    assert [properties["centrality"] for properties in db.schema()["node"].values()] == ["double", "double"]
    db.execute('algo(degree).params({ids: "Ben"}).write({db: {property: "centrality"}})')
    assert db.nodes()["centrality"] == [None, 3.0, *[None] * 10]


def test_several_labels_go_to_several_properties(db):
    task = db.execute('algo(lpa).params({k: 2}).write({db: {property: "label"}})')["_task"][0]
    assert len(task["result"]["properties"]) == 4
    assert set(task["result"]["properties"]) < set(db.schema()["node"]["person"])


def test_a_result_per_edge_goes_to_an_edge_property(db):
    db.execute('algo(edge_betweenness).params().write({db: {property: "load"}})')
    assert db.edges()["load"] == db.algo.edge_betweenness()["centrality"]
    assert "load" not in db.schema()["node"]["person"]


def test_a_schema_of_another_type_is_skipped_with_a_warning(db):
    db.execute('insert().into(@default).nodes({_id: "Zed"})')
    teams = db.nodes("person")["team"]
    with pytest.warns(uql.Warning, match=r"@person\.team was not written"):
        (task,) = db.execute('algo(degree).params().write({db: {property: "team"}})')["_task"]
    assert (task["status"], "@person.team" in task["result"]["warnings"][0]) == ("done", True)
    assert (db.nodes("person")["team"], db.nodes("default")["team"]) == (teams, [0.0])
