"""Exports: rows with results, workbooks, scripts and saved analyses."""
