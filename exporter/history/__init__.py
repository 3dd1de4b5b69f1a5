"""The Prometheus client; right-sizing; cost over time."""
