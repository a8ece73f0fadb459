"""Message catalogs, and the extraction of their template."""
