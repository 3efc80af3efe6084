"""Short descriptions of the language's words, for completion. The words themselves come from `uql.language`."""

from __future__ import annotations

CHAINS = {
    "find": "find nodes or edges",
    "algo": "run an algorithm",
    "n": "match a path, starting with a node",
    "khop": "nodes some hops from a node",
    "ab": "paths from one node to another",
    "autonet": "paths among several nodes",
    "spread": "edges around a node, nearest first",
    "subgraph": "match several paths that share aliases",
    "show": "list schemas, algorithms, tasks and more",
    "load": "read a file into the graph",
    "export": "write the graph to a file",
    "insert": "add nodes or edges",
    "upsert": "add nodes or edges, or update them",
    "update": "change properties",
    "delete": "remove nodes or edges",
    "create": "make a graphset, schema or property",
    "alter": "rename or describe a graphset, schema or property",
    "drop": "remove a graphset, schema or property",
    "truncate": "remove the data and keep the schemas",
    "algo_dv": "draw a task's result",
    "stop": "stop running tasks",
    "clear": "forget finished tasks",
    "lte": "accepted from UQL 4.x; never needed",
    "ufe": "accepted from UQL 4.x; never needed",
    "compact": "accepted from UQL 4.x; never needed",
    "mount": "accepted from UQL 4.x; never needed",
    "unmount": "accepted from UQL 4.x; never needed",
}

PREFIXES = {
    "explain": "show the plan and run nothing",
    "profile": "run, and show each step's rows and time",
    "exec task": "run an algorithm's write() in the background",
    "try": "skip the items of create() that would fail",
}

OPENING_CLAUSES = {
    "return": "give the result",
    "with": "add columns",
    "uncollect": "make a row of each member of a list",
    "optional": "keep a row of nulls where a search finds nothing",
    "call": "run a subquery for each row",
}

LATER_CLAUSES = {
    "as": "name this",
    "where": "keep the rows that pass a condition",
    "order by": "sort the rows",
    "group by": "make one row of each key",
    "limit": "keep the first rows",
    "skip": "drop the first rows",
    "union": "add the rows of another query",
}

SORT_ORDERS = {"asc": "smallest first", "desc": "largest first"}

OPERATORS = {
    "in": "is a member of a list",
    "nin": "is no member of a list",
    "contains": "holds this text",
    "is null": "has no value",
    "is not null": "has a value",
    "xor": "one or the other, not both",
    "when": "a condition of case",
    "then": "a value of case",
    "else": "the value of case where nothing matches",
    "end": "close case",
}

VALUE_WORDS = {
    "true": "",
    "false": "",
    "null": "no value",
    "case": "choose among values",
    "distinct": "without duplicates",
}

# A key "chain.method" wins over a plain "method".
METHODS = {
    "nodes": "nodes, all or those that pass a filter",
    "edges": "edges, all or those that pass a filter",
    "limit": "keep this many results of each run",
    "params": "the algorithm's parameters",
    "node_filter": "use only the nodes that pass",
    "edge_filter": "use only the edges that pass",
    "stream": "pass the results on to later clauses",
    "stats": "give only the statistics",
    "write": "store the results in a file or a property",
    "n": "a node",
    "e": "an edge, either way",
    "re": "an edge, forwards",
    "le": "an edge, backwards",
    "nf": "a filter for the nodes within a run of edges",
    "no_circle": "drop paths that repeat a node",
    "src": "where to start",
    "dest": "where to end",
    "depth": "how many hops: N, :N or M:N",
    "direction": "follow edges only right or left",
    "shortest": "keep only the shortest paths",
    "path_ascend": "keep paths along which a property rises",
    "path_descend": "keep paths along which a property falls",
    "into": "the schema to add to",
    "overwrite": "replace elements that exist",
    "set": "the new values",
    "graph": "a graphset",
    "schema": "node and edge schemas",
    "node_schema": "a schema of nodes",
    "edge_schema": "a schema of edges",
    "property": "node and edge properties",
    "node_property": "a property of nodes",
    "edge_property": "a property of edges",
    "index": "node and edge indexes",
    "node_index": "an index on a node property",
    "edge_index": "an index on an edge property",
    "projection": "a named, filtered view for algorithms",
    "from": "edge files for a cluster to read",
    "algo": "the algorithms",
    "task": "tasks, by id or by name and status",
    "id": "the task to draw",
    "insert.nodes": "one node record or a list",
    "insert.edges": "one edge record or a list",
    "upsert.nodes": "one node record or a list",
    "upsert.edges": "one edge record or a list",
    "load.nodes": "a table of nodes",
    "load.edges": "a table of edges",
    "load.graph": "a file with both, such as GraphML",
    "export.nodes": "the nodes, as CSV, Parquet or JSON Lines",
    "export.edges": "the edges, as CSV, Parquet or JSON Lines",
    "export.graph": "the whole graph, as GraphML",
}

CHAINS_WITH_ARGUMENTS = frozenset({"algo", "algo_dv", "n", "subgraph"})
METHODS_WITHOUT_ARGUMENTS = frozenset({"stream", "stats", "no_circle", "overwrite"})

SYSTEM_PROPERTIES = {
    "node": {"_id": "the node's name", "_uuid": "its number"},
    "edge": {
        "_from": "the _id of the edge's start",
        "_to": "the _id of the edge's end",
        "_uuid": "its number",
        "_from_uuid": "the _uuid of the edge's start",
        "_to_uuid": "the _uuid of the edge's end",
    },
}

DIRECTIONS = {"right": "from _from to _to", "left": "from _to to _from"}
WRITE_TARGETS = {"file": "write a file", "db": "write a property"}
FILE_OPTIONS = {
    "header": "true writes the column names first",
    "overwrite": "true may replace a file that was loaded",
    "raw": "true leaves formula-like text unguarded",
}

LOAD_OPTIONS = {
    "src": "the column with the start of each edge",
    "dst": "the column with the end of each edge",
    "id": "the column with the id of each node",
    "directed": "false makes the edges undirected",
    "dedup": '"first" or "sum" merges repeated pairs',
    "header": "whether the first row is a header",
    "separator": "the character between cells",
    "columns": "headings, from the first column on",
    "types": 'property types, such as {zip: "string"}',
    "ignore": "columns to leave out",
    "label": "a column that names each row's schema",
    "null": "text that stands for a missing value",
    "on_error": '"skip" loads the rows that are good',
    "create_nodes": "false refuses edges with unknown ends",
    "date_format": "a strftime pattern",
    "decimal": "the decimal mark",
    "encoding": "the text encoding, if not UTF-8",
    "comment": "what comment lines start with",
    "skip": "lines to pass over first",
    "sheet": "a workbook's sheet",
    "format": "the format, where the name does not tell",
}
