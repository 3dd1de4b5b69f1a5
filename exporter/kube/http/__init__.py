"""GET requests to one API server, and their errors."""
