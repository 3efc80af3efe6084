"""From a pandas frame to communities, a picture and a frame again. Needs pandas and plotly."""

from pathlib import Path

import pandas as pd

import uql

messages = pd.read_csv(Path(__file__).with_name("follows.csv"))

with uql.connect() as db:
    db.load_edges(messages, directed=False, dedup="sum")
    db.execute("""
        algo(leiden).params({weight: "messages"}).write({db: {property: "circle"}});
        algo(page_rank).params({weight: "messages"}).write({db: {property: "rank"}})
    """)
    db.nodes().plot("communities.html", color="circle", size="rank")
    people = db.nodes().to_pandas()

leaders = people.sort_values("rank", ascending=False).groupby("circle")["_id"].agg(leader="first", members="count")
print(leaders)
