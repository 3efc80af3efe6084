"""From an edge list to the most influential people and their circles."""

from pathlib import Path

import uql

with uql.connect() as db:
    print(db.load_edges(Path(__file__).with_name("follows.csv")))
    print(db.algo.page_rank(weight="messages").top_k(5))
    for members in db.algo.louvain(weight="messages").groups().values():
        print(", ".join(members))
