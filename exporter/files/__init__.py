"""Saved clusters and manifests."""
