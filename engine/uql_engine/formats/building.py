"""Adds records to a graph as nodes or edges."""

from __future__ import annotations

from math import isclose

import numpy as np
import polars as pl
from msgspec.structs import replace

from uql_engine import arrays
from uql_engine.arrays import MISSING, Indices, Ints
from uql_engine.errors import DataError
from uql_engine.formats.cells import Spelling, convert
from uql_engine.formats.filling import is_settled, with_held_values, with_present_schemas
from uql_engine.formats.groups import Group, rows_by_schema, typed_groups, with_groups, with_schema_names
from uql_engine.formats.headings import DIRECTED, FROM, FROM_UUID, ID, SCHEMA, TO, UUID
from uql_engine.formats.merging import merged
from uql_engine.formats.numbering import number_ends
from uql_engine.formats.options import LoadOptions
from uql_engine.formats.records import Records
from uql_engine.formats.report import LoadReport, counted, shown
from uql_engine.graph.column import Column
from uql_engine.graph.elements import Elements
from uql_engine.graph.ids import as_integers
from uql_engine.graph.schema import DEFAULT
from uql_engine.graph.snapshot import Graph
from uql_engine.graph.topology import Memo

_MOST_IDS_COMPARED = 100_000
_TOTAL_WORDS = ("total", "totals", "sum", "grand total")


def add_nodes(graph: Graph, records: Records, schema: str, report: LoadReport, *, upsert: bool = False) -> Graph:
    """Append a node for each record, or fill in the placeholder that has its id. `upsert` updates other nodes too."""
    records = with_schema_names(records, schema, report)
    records = with_present_schemas(graph, records, schema, report) if upsert else records
    typed, groups = typed_groups(records, graph.nodes, schema, report)
    records = _with_distinct_ids(_without_totals(typed, report), report)
    records = records if upsert else _with_new_ids(graph, records, report)
    records = _with_free_uuids(records, graph.nodes, graph.find_ids(records.keys[ID]), report)
    if len(records) < len(typed):
        groups = [group.keeping(arrays.slots_in(typed.source_rows, records.source_rows)) for group in groups]
    ids, uuids = records.keys[ID], _uuids(records)
    positions = graph.find_ids(ids).copy()
    new, filled = arrays.indices_of(positions == MISSING), arrays.indices_of(positions != MISSING)
    nodes = graph.nodes
    for group in groups:
        nodes = nodes if group.schema in nodes.schemas else nodes.with_schema(group.schema)
    updated = int(is_settled(graph, positions).sum())
    if len(filled):
        # Values that are only added to a placeholder leave it open to a later load that names its schema.
        closed = [group.among(positions) for group in groups if not upsert or group.schema != DEFAULT]
        done = np.concatenate([arrays.NO_INDICES, *closed])
        done = done[graph.placeholders.take(done).fill_null(False).to_numpy()]
        marks = graph.placeholders.with_values(done, arrays.nulls(len(done), pl.Boolean))
        graph = replace(graph, placeholders=marks, derived=Memo(), search_base=list(graph.search_base))
        nodes = nodes if uuids is None else _with_uuids(nodes, positions[filled], uuids[filled])
        groups = [
            with_held_values(group, nodes, group.among(positions), None if upsert else report) for group in groups
        ]
    positions[new] = arrays.indices(nodes.size, nodes.size + len(new))
    new_uuids = None if uuids is None else uuids[new]
    graph = graph.with_elements(nodes).with_nodes(groups[0].schema, arrays.take(ids, new), new_uuids)
    report.nodes += len(new)
    report.filled += len(filled) - updated
    report.updated += updated
    _name_schemas(groups, report)
    return graph.with_elements(with_groups(graph.nodes, groups, positions))


def add_edges(
    graph: Graph, records: Records, schema: str, directed: bool | None, options: LoadOptions, report: LoadReport
) -> Graph:
    """Append an edge for each record. `directed` is what the source says, if anything; the option overrides it."""
    earlier = graph.edges.count
    records = with_schema_names(records, schema, report)
    if FROM_UUID in records.keys or not options.create_nodes:
        for role in (FROM, TO):
            records = _with_known_end(graph, records, role, report)
    records = _with_free_uuids(records, graph.edges, None, report)
    records, directions = _directions(records, schema, directed, options, report)
    edges = graph.edges
    for name, direction in directions.items():
        edges = _with_edge_schema(edges, name, direction)
    records, groups = typed_groups(records, edges, schema, report)
    graph, sources, targets = _with_ends(graph.with_elements(edges), records, report)
    uuids = _uuids(records)
    if options.dedup:
        groups, kept = merged(groups, edges, sources, targets, options.dedup)
        sources, targets, uuids = sources[kept], targets[kept], None if uuids is None else uuids[kept]
        report.merged += len(records) - len(kept)
    graph = graph.with_edges(groups[0].schema, sources, targets, uuids)
    report.edges += len(sources)
    kinds = {edges.schema(group.schema).directed for group in groups}
    report.directed = kinds.pop() if len(kinds) == 1 else None
    _name_schemas(groups, report)
    if earlier and not report.nodes:  # as when a file is loaded twice
        report.note(f"They were added to the {counted(earlier, 'edge')} that the graph already had.")
    if len(groups) == 1 and not groups[0].properties:
        return graph
    return graph.with_elements(with_groups(graph.edges, groups, arrays.indices(edges.size, graph.edges.size)))


def _name_schemas(groups: list[Group], report: LoadReport) -> None:
    report.schemas += [group.schema for group in groups if group.schema not in report.schemas]


def _with_distinct_ids(given: Records, report: LoadReport) -> Records:
    ids = given.keys[ID]

    def repeated(row: int) -> str:
        return f"the id {shown(ids[row])} was given before, at {given.place(int(first_rows[row]))}."

    if (is_first := ids.is_first_distinct()).all():
        return given
    first_rows = ids.to_frame(ID).with_row_index().select(pl.col("index").min().over(ID)).to_series()
    return given.without(~is_first, repeated, report)


def _without_totals(records: Records, report: LoadReport) -> Records:
    """A last row called Total is bad if it does hold a sum. In a table that has `_uuid`s, it is a node."""
    ids, last = records.keys[ID], len(records) - 1
    if last < 2 or UUID in records.keys or str(ids[last]).lower() not in _TOTAL_WORDS:
        return records
    columns = (convert(cells, "double", records.spelling)[0] for cells in records.fields.values())
    if any(numbers[last] and isclose(numbers[last], float(numbers[:last].sum())) for numbers in columns):
        fault = f"{shown(ids[last])} is a row of totals, not a node."
        return records.without(np.arange(len(records)) == last, lambda _: fault, report)
    report.warn(f"{records.place(last)}: {shown(ids[last])} became a node, but may be a row of totals.")
    return records


def _with_new_ids(graph: Graph, records: Records, report: LoadReport) -> Records:
    def fault(row: int) -> str:
        return f"a node with the _id {shown(records.keys[ID][row])} already exists. To update it, add upsert: true."

    return records.without(is_settled(graph, graph.find_ids(records.keys[ID])), fault, report)


def _uuids(records: Records) -> Ints | None:
    return records.keys[UUID].to_numpy() if UUID in records.keys and len(records) else None


def _with_free_uuids(records: Records, elements: Elements, filled: Indices | None, report: LoadReport) -> Records:
    """Check a `_uuid` column. The placeholders at `filled` are about to give up theirs."""
    if UUID not in records.keys:
        return records
    given = records.keys[UUID]
    uuids = as_integers(given)
    holders = elements.find_uuids(uuids)
    invalid = ~(uuids > 0).fill_null(False).to_numpy()
    in_use = (holders != MISSING) & (True if filled is None else ~np.isin(holders, filled))

    def fault(row: int) -> str:
        cause = "is not a positive integer" if invalid[row] else "is in use"
        advice = f'To number the {elements.kind}s afresh, add ignore: "_uuid".'
        return f"the _uuid {shown('' if given[row] is None else given[row])} {cause}. {advice}"

    bad = invalid | in_use | ~uuids.is_first_distinct().to_numpy()
    return records.with_key(UUID, uuids).without(bad, fault, report)


def _with_uuids(nodes: Elements, positions: Indices, uuids: Ints) -> Elements:
    if np.array_equal(nodes.uuids(positions).to_numpy(), uuids):
        return nodes
    every = nodes.uuids(arrays.indices(0, nodes.size)).to_numpy().copy()
    every[nodes.deleted] = 0
    every[positions] = uuids
    live = every[nodes.live()]
    if len(live) > len(arrays.distinct(live)):
        raise DataError('A _uuid is in use by a node whose row was skipped. Add ignore: "_uuid".')
    column = Column.of(pl.Series(every))
    return replace(nodes, uuid_column=column, uuids_ascend=arrays.is_ascending(live), highest_uuid=int(live.max()))


def _with_known_end(graph: Graph, records: Records, role: str, report: LoadReport) -> Records:
    """Refuse edges that name a node which does not exist, and turn an end given by `_uuid` into an id."""
    key, given = (ID, records.keys[role]) if role in records.keys else (UUID, records.keys[role + UUID])
    found = graph.find_ids(given) if key == ID else graph.nodes.find_uuids(as_integers(given))
    records = records.with_key(role, graph.ids.column.take(found))
    return records.without(found == MISSING, lambda row: f"no node has the {key} {shown(given[row])}.", report)


def add_placeholders(graph: Graph, ids: pl.Series, report: LoadReport) -> tuple[Graph, Indices]:
    """Create those of some distinct ids that no node has yet. Also return the position of each."""
    positions = graph.find_ids(ids).copy() if graph.nodes.size else np.full(len(ids), MISSING, np.uint32)
    new = arrays.indices_of(positions == MISSING)
    positions[new] = arrays.indices(graph.nodes.size, graph.nodes.size + len(new))
    if len(new) and graph.placeholders.take(graph.nodes.live(0, min(graph.nodes.size, 1))).null_count():
        report.note(f"The edges name {counted(len(new), 'node')} not loaded before, such as {shown(ids[int(new[0])])}.")
    report.nodes += len(new)
    graph = graph.with_nodes(DEFAULT, arrays.take(ids, new), placeholders=True)
    if len(new):
        _warn_of_look_alikes(graph, report)
    return graph, positions


def _warn_of_look_alikes(graph: Graph, report: LoadReport) -> None:
    """Ids are exact, so a slip in typing one makes a second node. Many such pairs mean that case is meant to count."""
    if graph.ids.column.dtype != pl.String or graph.nodes.size > _MOST_IDS_COMPARED:
        return
    ids = graph.ids.text(graph.nodes.live())
    forms = ids.str.normalize("NFKC").str.to_lowercase().str.strip_chars(" .")
    alike = forms.is_duplicated()
    if 0 < alike.sum() <= max(6, len(ids) // 100):
        first, second, *_ = ids.filter(forms == forms.filter(alike)[0])
        report.warn(f"The ids {shown(first)} and {shown(second)} look alike, but are different nodes.")


def _with_ends(graph: Graph, records: Records, report: LoadReport) -> tuple[Graph, Indices, Indices]:
    """Return the graph with a placeholder for each new end, and the positions of the starts and the ends."""
    ids, sources, targets = number_ends(records.keys[FROM], records.keys[TO])
    graph, positions = add_placeholders(graph, ids, report)
    if len(positions) and not (positions[0] == 0 and arrays.is_consecutive(positions)):
        sources, targets = positions.take(sources), positions.take(targets)
    return graph, sources, targets


def _directions(
    records: Records, schema: str, stated: bool | None, options: LoadOptions, report: LoadReport
) -> tuple[Records, dict[str, bool | None]]:
    """Return the direction of each schema's edges. Where a schema's are of both kinds, it is split in two."""
    if options.directed is not None or DIRECTED not in records.keys or not len(records):
        direction = stated if options.directed is None else options.directed
        return records, dict.fromkeys(rows_by_schema(records, schema), direction)
    cells = records.keys[DIRECTED]
    marks, unfit = convert(cells, "bool", Spelling())
    records = records.with_key(DIRECTED, marks.fill_null(stated is not False))
    records = records.without(unfit, lambda row: f"{DIRECTED} is true or false, not {shown(cells[row])}.", report)
    names = records.keys.get(SCHEMA, pl.Series([schema]).new_from_index(0, len(records)))
    frame = pl.DataFrame({"name": names, "directed": records.keys[DIRECTED]})
    name, directed = pl.col("name"), pl.col("directed")
    frame = frame.with_columns(
        name=pl.when(~directed & directed.any().over(name)).then(name + "_undirected").otherwise(name)
    )
    if not frame["name"].equals(names):
        report.note("A schema has one direction, so the undirected edges went into a schema of their own.")
    directions = dict(frame.unique(maintain_order=True).rows()) or {schema: stated}
    return records.with_key(SCHEMA, frame["name"]), directions


def _with_edge_schema(edges: Elements, name: str, directed: bool | None) -> Elements:
    if name not in edges.schemas:
        return edges.with_schema(name, directed=directed is not False)
    schema = edges.schema(name)
    if directed is None or directed == schema.directed:
        return edges
    if len(edges.members(schema)):
        held, loaded = ("directed", "undirected") if schema.directed else ("undirected", "directed")
        raise DataError(
            f"@{name} holds {held} edges, and these are {loaded}. "
            f"Load them into another schema, or add directed: {str(schema.directed).lower()}."
        )
    return edges.with_changed_schema(name, replace(schema, directed=directed))
