"""Runs the programs in examples/, and checks their answers against NetworkX or what the data was made to hold."""

import csv
import json
import runpy
import subprocess
import sys
from itertools import islice
from pathlib import Path

import networkx as nx

EXAMPLES = Path(__file__).parent.parent / "examples"


def command_line(*files):
    """The results of a script, which on so small a graph must not load Numba."""
    program = "import sys; from uql_repl.cli import main; sys.exit(main() or 'numba' in sys.modules)"
    command = [sys.executable, "-c", program, "--format", "json", *(EXAMPLES / name for name in files)]
    done = subprocess.run(command, cwd=EXAMPLES.parent, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return list(map(json.loads, done.stdout.splitlines()))


def rows(name):
    return list(csv.reader((EXAMPLES / name).read_text().splitlines()))[1:]


def test_the_influencers_script():
    assert command_line("follows.csv", "influencers.uql")[0]["person"][0] == "Ana"


def test_the_influencers_program_finds_the_three_circles(capsys):
    runpy.run_path(EXAMPLES / "influencers.py")
    circles = capsys.readouterr().out.splitlines()[-3:]
    assert sorted("".join({name[0] for name in circle.split(", ")}) for circle in circles) == ["A", "B", "C"]


def test_hubs_and_routes():
    hubs, bottlenecks, journeys = command_line("airports.csv", "flights.csv", "hubs.uql")
    cities = {code: city for code, city, _ in rows("airports.csv")}
    graph = nx.DiGraph([(start, end, {"km": int(km)}) for start, end, km in rows("flights.csv")])
    shares = nx.betweenness_centrality(graph, weight="km")
    best = sorted(shares, key=shares.get)[-3:]
    assert set(zip(*hubs.values(), strict=True)) == {(cities[a], round(shares[a], 2), len(graph[a])) for a in best}
    assert set(bottlenecks["bottleneck"]) == {cities[code] for code in nx.articulation_points(graph.to_undirected())}
    shortest = (path for path in nx.shortest_simple_paths(graph, "DUN", "NAU", "km") if len(path) <= 7)
    assert journeys["stops"] == list(islice(shortest, 3))


def test_rings_leave_out_the_slow_one_and_the_late_one():
    rings = runpy.run_path(EXAMPLES / "rings.py")["rings"].to_dict()
    assert rings["accounts"] == [["31", "32", "33"], ["32", "34", "35", "36"]]
    assert rings["complaints"] == [1, 2]


def test_a_frame_becomes_communities_a_picture_and_a_frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people = runpy.run_path(EXAMPLES / "communities.py")["people"]
    initials = people.groupby("circle")["_id"].agg(lambda names: "".join({name[0] for name in names}))
    assert sorted(initials) == ["A", "B", "C"]
    assert "Cleo" in (tmp_path / "communities.html").read_text("utf-8")
