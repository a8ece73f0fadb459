"""The Export tab, the report, and the page that opens a saved analysis."""
