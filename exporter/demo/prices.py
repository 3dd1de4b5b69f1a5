"""Round figures near the clouds' list prices, for the demo only."""

PRICES = {
    "instance_types": {
        "m6i.xlarge": 0.21,
        "m6i.2xlarge": 0.43,
        "c6i.4xlarge": {"on-demand": 0.73, "spot": 0.31},
        "r6i.2xlarge": 0.56,
        "n2-standard-16": 0.78,
        "a2-highgpu-4g": 14.7,
        "g2-standard-8": 0.85,
        "Standard_D4s_v5": 0.23,
        "Standard_D8s_v5": 0.46,
    },
    "rates": {"cpu": 0.032, "memory": 0.0042},
}
