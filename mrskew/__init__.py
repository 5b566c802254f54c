"""Skew-balanced mrjob jobs, on one machine and on stock Hadoop."""

from . import shims

shims.import_mrjob()

from .job import SkewJob  # noqa: E402 - mrjob must be imported first
from .step import SkewStep  # noqa: E402

__all__ = ["SkewJob", "SkewStep"]
