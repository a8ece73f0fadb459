"""Data selection, file uploads and parsing options."""
