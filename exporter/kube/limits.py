"""What a server may send, after decompression. All limits are above what real clusters send."""

RESPONSE = 512 * 2**20
"""The usage of 150,000 pods, which comes in one reply, is about 100 MiB. It is read piece by piece."""
HELD = 24 * 2**20
"""One object or event, or a reply that cannot be split. etcd stores no object over 1.5 MiB by default."""
VALUES = 1_000_000
"""In what is held, counted by its commas. Decoded, a value can take thirty times its size."""
OBJECTS = 400_000
"""Of one kind. Kubernetes supports 150,000 pods."""
PAGES = 5000
PLUGIN_OUTPUT = 2**20

PAGE_WANTED = 16 * 2**20
"""Each page costs the server a count of all that follows, so few and large ones are quicker."""
PIECE = 256 * 1024
"""How much of a list is decoded at a time."""
