"""The queries as JSON, under /api/v1."""
