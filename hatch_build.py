"""Adds the parser's tables to the package as it is built, so that a first run need not make them."""

import sys
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ParserTables(BuildHookInterface):
    def initialize(self, version, build_data):
        sources = Path(self.root, "grammar")
        sys.path.insert(0, str(sources))
        from uql_grammar.tables import write_tables

        write_tables(sources / "uql_grammar")
        build_data["artifacts"].append("grammar/uql_grammar/*.tables")
