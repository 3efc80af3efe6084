"""Rings of accounts that vouch for each other within a day, among made-up ratings from -10 to 10."""

from pathlib import Path

import uql

RINGS = """
algo(cycles).params({
  min_length: 3, max_length: 5,
  time_property: "time", begin_time: $begin, end_time: $end, max_duration: 24 * 3600
}).edge_filter({rating >= 8}) as ring
call {
  with ring
  n().re({rating < 0} as complaint).n(ring.uuids)
  return count(complaint) as complaints
}
with pedges(ring.path).time as times
return ring.ids as accounts, times[0] as began, dateDiff(times[-1], times[0], "minute") as minutes, complaints
order by began
"""

with uql.connect() as db:
    db.load_edges(Path(__file__).with_name("ratings.csv"), "rates", types={"time": "datetime"})
    rings = db.execute(RINGS, {"begin": "2024-01-01", "end": "2024-06-01"})

print(rings)
