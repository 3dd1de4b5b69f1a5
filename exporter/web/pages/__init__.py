"""The pages: a fleet to explore, from clusters down to pods."""
