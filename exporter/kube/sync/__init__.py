"""List, watch, poll and read once."""
