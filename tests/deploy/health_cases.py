"""For each alert about kubecap itself, the changes to a healthy fleet that fire it or must not."""

from tests.deploy.alert_series import HEALTHY, UNSAMPLED, USAGE, case, east, replica, series, until_hour


def namespaces(**up):
    """With `namespaces` in the config."""
    each = {east("namespace_up", namespace=name): value for name, value in up.items()}
    return each | {east("cluster_up"): min(up.values())}


NO_USAGE = "The metrics API of east fails, or covers too few of its nodes."
NO_SAMPLES = "9 pod(s) of east have no sample, so some usage figures are absent."
NODE = {"node": "main-0", "pool": "main"}
NINE_UNSAMPLED = {east("cluster_unsampled_pods"): 9, east("node_requests", resource="pods", **NODE): 10}
NODE_IS_SAMPLED = {east("node_pod_usage", resource="cpu", **NODE): 1}
SHOP_IS_UNSAMPLED = {east("namespace_requests", namespace="shop", resource="pods"): 10}
CASES = {
    "KubecapAbsent": [
        case(
            "nothing is scraped",
            dict.fromkeys(HEALTHY),
            "No kubecap has been scraped for 10 minutes, so no other kubecap alert can fire.",
        ),
        case("a healthy fleet with full autoscaled and GPU pools", {}),
    ],
    "KubecapNoClusters": [
        case(
            "only the exporter's own series",
            {name: None for name in HEALTHY if "cluster=" in name},
            "kubecap is scraped but reports no cluster, so no capacity alert can fire.",
        ),
        case("a shard that owns no cluster", {series("build_info", "b"): 1}),
    ],
    "KubecapShardMissing": [
        case(
            "two replicas of one shard do not make up for the other",
            replica("a", shards=2) | replica("b", shards=2),
            "Job kubecap lacks 1 of its shards, whose clusters are in no figure.",
            job="kubecap",
        ),
        case("both shards are there", replica("a", shards=2) | replica("b", shard=1, shards=2)),
    ],
    "KubecapReloadFailed": [
        case(
            "a bad config stays",
            {series("config_last_reload_successful"): 0},
            "a goes on with the last good version of that file.",
            job="kubecap",
            instance="a",
        ),
        case("it has just happened", {series("config_last_reload_successful"): until_hour(3.9, 1, 0)}),
    ],
    "KubecapDiscoveryFailing": [
        case(
            "the hub fails",
            {series("discovery_up", discovery="argocd"): 0},
            "Discovery argocd fails, so new clusters and new credentials are missed.",
            job="kubecap",
            discovery="argocd",
        ),
        case("one replica reads it", replica("b") | {series("discovery_up", discovery="argocd"): 0}),
    ],
    "KubecapClusterDown": [
        case(
            "every replica is cut off",
            replica("a", up=0) | replica("b", up=0),
            "No replica is in sync with the pods and nodes of east.",
            cluster="east",
        ),
        case("one replica is cut off", replica("b", up=0)),
        case(
            "every namespace is cut off",
            namespaces(shop=0, search=0),
            "No replica is in sync with the pods and nodes of east.",
            cluster="east",
        ),
        case(
            "a replica that is in sync beats one with more sources",
            replica("b", up=0)
            | {east("source_up", instance="b", source=f"optional-{number}"): 1 for number in range(30)}
            | {east("cluster_unreadable_objects", instance="b"): 1},
        ),
    ],
    "KubecapNamespaceDown": [
        case(
            "one RoleBinding is gone",
            namespaces(shop=0, search=1),
            "No replica can read the pods of namespace shop of east.",
            cluster="east",
            namespace="shop",
        ),
        case("all are read", namespaces(shop=1, search=1)),
    ],
    "KubecapSourceDown": [
        case(
            "namespaces fail",
            {east("source_up", source="namespaces"): 0},
            "No replica can read namespaces of east, so some figures are absent.",
            cluster="east",
            source="namespaces",
        ),
        case("they are skipped", {east("source_skipped", source="namespaces", reason="forbidden"): 1}),
    ],
    "KubecapUsageMissing": [
        case("pod samples fail", {east("source_up", source="pod_usage"): 0}, NO_USAGE, cluster="east"),
        case("too few nodes are sampled", {USAGE: None, UNSAMPLED: 4}, NO_USAGE, cluster="east"),
        case("one node is unsampled", {UNSAMPLED: 1}),
        case("the cluster is read by namespace", {USAGE: None, UNSAMPLED: None}),
    ],
    "KubecapPodsUnsampled": [
        case("the pods of a node have no usage", NINE_UNSAMPLED, NO_SAMPLES, cluster="east"),
        case("some pods are always new", NINE_UNSAMPLED | NODE_IS_SAMPLED),
        case("a namespace has no running pod", NINE_UNSAMPLED | NODE_IS_SAMPLED | SHOP_IS_UNSAMPLED),
        case(
            "read by namespace, and one has no usage",
            namespaces(shop=1) | {east("cluster_unsampled_pods"): 9} | SHOP_IS_UNSAMPLED,
            NO_SAMPLES,
            cluster="east",
        ),
    ],
    "KubecapObjectsUnreadable": [
        case(
            "two stay",
            {east("cluster_unreadable_objects"): 2},
            "2 object(s) of east make no sense, and are left out of the figures.",
            cluster="east",
        ),
        case("they have just come", {east("cluster_unreadable_objects"): until_hour(3.5, 0, 2)}),
    ],
    "KubecapResourcesDropped": [
        case(
            "too many names",
            {east("cluster_dropped_resources"): 7},
            "7 resource(s) of east have no series.",
            cluster="east",
        ),
        case("none is dropped", {east("cluster_dropped_resources"): 0}),
    ],
}
