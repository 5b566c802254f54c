"""Balanced grouping, joins and sorts for PySpark's RDDs."""

from .api import group_by_key, join, sort_by_key

__all__ = ["group_by_key", "join", "sort_by_key"]
