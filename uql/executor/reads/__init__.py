"""The steps that find, pair, group and sort rows."""
