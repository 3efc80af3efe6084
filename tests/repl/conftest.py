from pathlib import Path

import pytest

import uql
from uql_repl.cli import main
from uql_repl.session import Session


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UQL_HISTORY", str(tmp_path / ".history"))
    Path("follows.csv").write_text("src,dst,weight\nAnn,Bob,1.5\nBob,Cy,2\nAnn,Cy,4\n")
    return tmp_path


@pytest.fixture
def db():
    with uql.connect() as connection:
        yield connection


@pytest.fixture
def session(db):
    return Session(db)


@pytest.fixture
def cli(capfd):
    """Run the command in this process, and return its status, stdout and stderr."""

    def run(*arguments):
        try:
            status = main(arguments)
        except SystemExit as stop:
            status = stop.code
        return (status, *capfd.readouterr())

    return run
