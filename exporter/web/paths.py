"""The paths that have their own rules for authentication."""

PROBES = ("/healthz", "/readyz")
KUBERNETES = ("/apis", "/openapi/")
"""The prefixes of the paths that an API server requests from an APIService."""

METRICS_API_NEEDS = (
    "beyond loopback, --web.enable-metrics-api needs a web config with client_ca_file and client_allowed_sans"
)
