"""The verdict, the Diagnostics and Compare tabs, and the grid search panel."""

from bayes_ui.diagnostics.compare import ComparisonEntry, build_compare_blocks
from bayes_ui.diagnostics.tab import build_diagnostics_blocks, build_verdict_blocks

__all__ = ["ComparisonEntry", "build_compare_blocks", "build_diagnostics_blocks", "build_verdict_blocks"]
