"""A file for each kind of object, and the one table of them. No I/O."""
