"""Runs ranges, and graphs that are too large for one machine, on dask.distributed.

Only `attaching`, `crew` and `tasks` import Dask, and nothing imports them until a user names a cluster.
"""
