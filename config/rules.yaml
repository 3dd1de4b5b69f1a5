# Written by `make generate` from deploy/alerts. Do not edit.
groups:
- name: kubecap
  rules:
  - record: replica:kubecap_best:score
    expr: topk by (cluster) (1, 1e12 * max by (cluster, job, instance) (kubecap_cluster_up)
      + 1e10 * sum by (cluster, job, instance) (kubecap_source_up) - on (instance) group_left
      () (max by (instance) (process_start_time_seconds{job=~".*kubecap.*"}) or 0 * max by (instance)
      (kubecap_cluster_up)))
  - record: pool:kubecap_nodes:count
    expr: sum by (cluster, pool, zone, tainted) ((kubecap_node_info) and on (cluster,
      job, instance) replica:kubecap_best:score)
  - record: fixed_pool:kubecap_schedulable:ratio
    expr: sum by (cluster, pool, resource) ((kubecap_pool_schedulable{resource=~"cpu|memory|pods"})
      and on (cluster, job, instance) replica:kubecap_best:score) / (sum by (cluster,
      pool, resource) ((kubecap_pool_allocatable{resource=~"cpu|memory|pods"} and (kubecap_pool_schedulable{resource=~"cpu|memory|pods"}))
      and on (cluster, job, instance) replica:kubecap_best:score) > 0) and on (cluster,
      pool) sum by (cluster, pool) ((kubecap_pool_info{autoscaled="false"}) and on (cluster,
      job, instance) replica:kubecap_best:score)
  - record: pool:kubecap_growth:sum
    expr: (sum by (cluster, pool, resource) ((kubecap_pool_growth) and on (cluster,
      job, instance) replica:kubecap_best:score) or 0 * sum by (cluster, pool, resource) ((kubecap_pool_allocatable)
      and on (cluster, job, instance) replica:kubecap_best:score) and on (cluster,
      pool) sum by (cluster, pool) ((kubecap_pool_info{autoscaled="false"}) and on (cluster,
      job, instance) replica:kubecap_best:score)) unless on (cluster, pool) (sum by (cluster,
      pool) ((kubecap_pool_info{meant_full="true"}) and on (cluster, job, instance) replica:kubecap_best:score)
      or sum by (cluster, pool) ((kubecap_pool_info{pool=~"control-plane(-.+)?"}) and on (cluster,
      job, instance) replica:kubecap_best:score))
  - record: pool:kubecap_room:ratio
    expr: (sum by (cluster, pool, resource) ((kubecap_pool_schedulable_untainted{resource=~"cpu|memory|pods"})
      and on (cluster, job, instance) replica:kubecap_best:score) + on (cluster, pool,
      resource) pool:kubecap_growth:sum) / (sum by (cluster, pool, resource) ((kubecap_pool_allocatable)
      and on (cluster, job, instance) replica:kubecap_best:score) - sum by (cluster,
      pool, resource) ((kubecap_node_allocatable{resource=~"cpu|memory|pods"} and on (cluster,
      job, instance, node) kubecap_node_info{tainted="true", state="ready"}) and on (cluster,
      job, instance) replica:kubecap_best:score) + on (cluster, pool, resource) pool:kubecap_growth:sum
      > 0) and on (cluster, pool) pool:kubecap_nodes:count{tainted="false"} or (sum by (cluster,
      pool, resource) ((kubecap_pool_schedulable) and on (cluster, job, instance) replica:kubecap_best:score)
      + on (cluster, pool, resource) pool:kubecap_growth:sum) / (sum by (cluster,
      pool, resource) ((kubecap_pool_allocatable) and on (cluster, job, instance) replica:kubecap_best:score)
      + on (cluster, pool, resource) pool:kubecap_growth:sum > 0)
  - record: namespace:kubecap_idle:sum
    expr: sum by (cluster, namespace, resource) ((kubecap_namespace_idle) and on (cluster,
      job, instance) replica:kubecap_best:score)
  - alert: KubecapAbsent
    expr: absent(kubecap_build_info)
    for: 10m
    labels:
      severity: critical
    annotations:
      summary: Prometheus scrapes no kubecap.
      description: No kubecap has been scraped for 10 minutes, so no other kubecap alert can fire.
      action: Look for kubecap on Prometheus's Targets page, then at its pod's state and log.
      runbook_url: docs/alerts.md#kubecapabsent
  - alert: KubecapNoClusters
    expr: absent(kubecap_cluster_up) and on () kubecap_build_info
    for: 15m
    keep_firing_for: 10m
    labels:
      severity: warning
    annotations:
      summary: kubecap reports no cluster.
      description: kubecap is scraped but reports no cluster, so no capacity alert can fire.
      action: Check `clusters` in the config for an empty folder, or a selector that matches nothing.
      runbook_url: docs/alerts.md#kubecapnoclusters
  - alert: KubecapShardMissing
    expr: max by (job) (kubecap_total_shards) - count by (job) (count_values by (job) ("number", kubecap_shard))
      > 0
    for: 15m
    keep_firing_for: 10m
    labels:
      severity: warning
    annotations:
      summary: A shard of kubecap is not scraped.
      description: Job {{ $labels.job }} lacks {{ $value }} of its shards, whose clusters are in no figure.
      action: Inspect the pod whose ordinal is missing from the values of kubecap_shard.
      runbook_url: docs/alerts.md#kubecapshardmissing
  - alert: KubecapReloadFailed
    expr: kubecap_config_last_reload_successful == 0
    for: 10m
    keep_firing_for: 10m
    labels:
      severity: warning
    annotations:
      summary: kubecap refused a config or kubeconfig file.
      description: '{{ $labels.instance }} goes on with the last good version of that file.'
      action: 'Correct the file that kubecap''s log names. Do not restart it first: it would not start.'
      runbook_url: docs/alerts.md#kubecapreloadfailed
  - alert: KubecapDiscoveryFailing
    expr: max by (job, discovery) (kubecap_discovery_up) == 0
    for: 30m
    keep_firing_for: 10m
    labels:
      severity: warning
    annotations:
      summary: kubecap cannot read a list of clusters.
      description: Discovery {{ $labels.discovery }} fails, so new clusters and new credentials are missed.
      action: kubecap's pages give the cause and its remedy.
      runbook_url: docs/alerts.md#kubecapdiscoveryfailing
  - alert: KubecapClusterDown
    expr: max by (cluster) (kubecap_cluster_up) == 0 unless on (cluster) kubecap_namespace_up
      == 1
    for: 10m
    keep_firing_for: 10m
    labels:
      severity: warning
    annotations:
      summary: kubecap cannot read a cluster.
      description: No replica is in sync with the pods and nodes of {{ $labels.cluster }}.
      action: kubecap's pages give the cause and its remedy.
      runbook_url: docs/alerts.md#kubecapclusterdown
  - alert: KubecapNamespaceDown
    expr: max by (cluster, namespace) (kubecap_namespace_up) == 0 and on (cluster)
      kubecap_namespace_up == 1
    for: 10m
    keep_firing_for: 10m
    labels:
      severity: warning
    annotations:
      summary: kubecap cannot read a namespace.
      description: No replica can read the pods of namespace {{ $labels.namespace }} of {{ $labels.cluster
        }}.
      action: Check kubecap's RoleBinding in that namespace, and the name in kubecap's config.
      runbook_url: docs/alerts.md#kubecapnamespacedown
  - alert: KubecapSourceDown
    expr: max by (cluster, source) (kubecap_source_up{source!~"pods|nodes|.+_usage"}) == 0 and
      on (cluster) max by (cluster) (kubecap_cluster_up) == 1
    for: 1h
    keep_firing_for: 10m
    labels:
      severity: warning
    annotations:
      summary: kubecap cannot read one kind of object.
      description: No replica can read {{ $labels.source }} of {{ $labels.cluster }}, so some
        figures are absent.
      action: kubecap's pages give the cause and its remedy.
      runbook_url: docs/alerts.md#kubecapsourcedown
  - alert: KubecapUsageMissing
    expr: (max by (cluster) (max by (cluster, source) (kubecap_source_up{source=~".+_usage"})
      == 0) or max by (cluster) (kubecap_cluster_unsampled_nodes) > 0 unless on (cluster)
      kubecap_cluster_usage) and on (cluster) max by (cluster) (kubecap_cluster_up)
      == 1
    for: 30m
    keep_firing_for: 10m
    labels:
      severity: warning
    annotations:
      summary: A cluster's usage is unknown.
      description: The metrics API of {{ $labels.cluster }} fails, or covers too few of its
        nodes.
      action: Run `kubectl top node` against the cluster. If that fails, repair metrics-server.
      runbook_url: docs/alerts.md#kubecapusagemissing
  - alert: KubecapObjectsUnreadable
    expr: sum by (cluster) ((kubecap_cluster_unreadable_objects) and on (cluster,
      job, instance) replica:kubecap_best:score) > 0
    for: 1h
    keep_firing_for: 10m
    labels:
      severity: warning
    annotations:
      summary: kubecap cannot decode some objects.
      description: '{{ $value }} object(s) of {{ $labels.cluster }} make no sense, and are left
        out of the figures.'
      action: kubecap's log names the objects. Correct or delete them.
      runbook_url: docs/alerts.md#kubecapobjectsunreadable
  - alert: KubecapResourcesDropped
    expr: sum by (cluster) ((kubecap_cluster_dropped_resources) and on (cluster, job,
      instance) replica:kubecap_best:score) > 0
    for: 1h
    keep_firing_for: 10m
    labels:
      severity: info
    annotations:
      summary: A cluster has more resource names than kubecap exports.
      description: '{{ $value }} resource(s) of {{ $labels.cluster }} have no series.'
      action: Look for pods that request resources which no node has, with `kubecap pending`.
      runbook_url: docs/alerts.md#kubecapresourcesdropped
  - alert: KubecapPoolNearlyFull
    expr: (pool:kubecap_room:ratio{resource=~"cpu|memory|pods"} or pool:kubecap_room:ratio and on (cluster,
      resource) sum by (cluster, resource) ((kubecap_cluster_unschedulable) and on (cluster,
      job, instance) replica:kubecap_best:score) > 0) < 0.1
    for: 1h
    keep_firing_for: 10m
    labels:
      severity: warning
    annotations:
      summary: A pool is nearly full, and cannot grow much.
      description: Pool {{ $labels.pool }} of {{ $labels.cluster }} has {{ $value | humanizePercentage
        }} of its {{ $labels.resource }} left, counting any growth.
      action: Bring back cordoned and NotReady nodes. Otherwise add nodes, raise the autoscaler's limit,
        or lower requests as `kubecap recommend` advises.
      runbook_url: docs/alerts.md#kubecappoolnearlyfull
  - alert: KubecapNodeGroupInBackoff
    expr: max by (cluster, pool, group) (max_over_time(kubecap_node_group_backoff[20m])) ==
      1 and on (cluster) sum by (cluster) ((kubecap_cluster_unschedulable{resource="pods"})
      and on (cluster, job, instance) replica:kubecap_best:score) > 0
    for: 15m
    keep_firing_for: 10m
    labels:
      severity: warning
    annotations:
      summary: The cluster autoscaler fails to add nodes while pods wait.
      description: Node group {{ $labels.group }} of {{ $labels.cluster }} fails to grow while
        pods wait.
      action: Read the group's backoffInfo in the ConfigMap cluster-autoscaler-status. The usual causes
        are a cloud quota and a zone that has run out of the instance type.
      runbook_url: docs/alerts.md#kubecapnodegroupinbackoff
  - alert: KubecapPodsUnschedulable
    expr: sum by (cluster, namespace, workload, workload_kind) ((kubecap_workload_unschedulable{resource="pods"})
      and on (cluster, job, instance) replica:kubecap_best:score) > 0 or on (cluster,
      namespace) sum by (cluster, namespace) ((kubecap_namespace_unschedulable{resource="pods"})
      and on (cluster, job, instance) replica:kubecap_best:score) > 0
    for: 15m
    keep_firing_for: 10m
    labels:
      severity: warning
    annotations:
      summary: Pods find no node.
      description: '{{ if $labels.workload }}{{ $labels.workload_kind }} {{ $labels.namespace }}/{{ $labels.workload
        }} of {{ $labels.cluster }}{{ else }}Namespace {{ $labels.namespace }} of {{ $labels.cluster
        }}{{ end }} has {{ $value }} unschedulable pod(s).'
      action: '`kubecap pending -n {{ $labels.namespace }}` gives the scheduler''s reason and what would
        help.'
      runbook_url: docs/alerts.md#kubecappodsunschedulable
  - alert: KubecapQuotaNearlySpent
    expr: sum by (cluster, namespace, quota, resource) ((kubecap_quota_used{resource=~"(requests|limits)[.].+|(count/)?pods|.+[.]deviceclass[.].+",
      resource!="requests.storage"}) and on (cluster, job, instance) replica:kubecap_best:score)
      / (sum by (cluster, namespace, quota, resource) ((kubecap_quota_hard{resource=~"(requests|limits)[.].+|(count/)?pods|.+[.]deviceclass[.].+",
      resource!="requests.storage"}) and on (cluster, job, instance) replica:kubecap_best:score)
      > 0) >= 0.9
    for: 15m
    keep_firing_for: 10m
    labels:
      severity: warning
    annotations:
      summary: A ResourceQuota is nearly spent.
      description: Namespace {{ $labels.namespace }} of {{ $labels.cluster }} uses {{ $value
        | humanizePercentage }} of {{ $labels.resource }} in its quota {{ $labels.quota }}.
      action: Raise the quota, or lower requests as `kubecap recommend` advises. `kubecap pending` shows
        the replicas that it already refuses.
      runbook_url: docs/alerts.md#kubecapquotanearlyspent
  - alert: KubecapHpaLacksRoom
    expr: sum by (cluster, namespace, workload, workload_kind, resource) ((kubecap_workload_hpa_scaling)
      and on (cluster, job, instance) replica:kubecap_best:score) - on (cluster, resource)
      group_left () (sum by (cluster, resource) ((kubecap_cluster_schedulable_untainted) and
      on (cluster, job, instance) replica:kubecap_best:score) + sum by (cluster, resource)
      ((kubecap_cluster_growth) and on (cluster, job, instance) replica:kubecap_best:score))
      > 0 and on (cluster) pool:kubecap_nodes:count{tainted="false"} unless on (cluster,
      namespace, workload, workload_kind) sum by (cluster, namespace, workload, workload_kind)
      ((kubecap_workload_hpa_scaling{resource=~".+/.+|dra:.+"}) and on (cluster, job, instance)
      replica:kubecap_best:score) or sum by (cluster, namespace, workload, workload_kind, resource)
      ((kubecap_workload_hpa_scaling) and on (cluster, job, instance) replica:kubecap_best:score)
      - on (cluster, resource) group_left () (sum by (cluster, resource) ((kubecap_cluster_schedulable)
      and on (cluster, job, instance) replica:kubecap_best:score) + sum by (cluster,
      resource) ((kubecap_cluster_growth) and on (cluster, job, instance) replica:kubecap_best:score))
      > 0
    for: 5m
    keep_firing_for: 10m
    labels:
      severity: info
    annotations:
      summary: An HPA is scaling up, and its next replicas lack room.
      description: '{{ $labels.workload_kind }} {{ $labels.namespace }}/{{ $labels.workload }} of {{ $labels.cluster
        }} needs {{ $value | humanize }} more of {{ $labels.resource }} than the cluster has or can add.'
      action: Add nodes or raise the autoscaler's limit. `kubecap fit` says how many, and of which pool.
      runbook_url: docs/alerts.md#kubecaphpalacksroom
  - alert: KubecapNodeMemoryOvercommitted
    expr: (sum by (cluster, node) ((kubecap_node_pod_usage{resource="memory"}) and on (cluster,
      job, instance) replica:kubecap_best:score) / (sum by (cluster, node) ((kubecap_node_allocatable{resource="memory"}
      and (kubecap_node_pod_usage{resource="memory"})) and on (cluster, job, instance) replica:kubecap_best:score)
      > 0) > 0.9 or sum by (cluster, node) ((kubecap_node_usage{resource="memory"}) and on (cluster,
      job, instance) replica:kubecap_best:score) / (sum by (cluster, node) ((kubecap_node_capacity{resource="memory"}
      and (kubecap_node_usage{resource="memory"})) and on (cluster, job, instance) replica:kubecap_best:score)
      > 0) > 0.9) and (sum by (cluster, node) ((kubecap_node_limits{resource="memory"}) and
      on (cluster, job, instance) replica:kubecap_best:score) / (sum by (cluster,
      node) ((kubecap_node_allocatable{resource="memory"} and (kubecap_node_limits{resource="memory"}))
      and on (cluster, job, instance) replica:kubecap_best:score) > 0) > 1 or sum by (cluster,
      node) ((kubecap_node_limits{resource="memory"}) and on (cluster, job, instance) replica:kubecap_best:score)
      / (sum by (cluster, node) ((kubecap_node_pod_usage{resource="memory"} and (kubecap_node_limits{resource="memory"}))
      and on (cluster, job, instance) replica:kubecap_best:score) > 0) < 1)
    for: 15m
    keep_firing_for: 10m
    labels:
      severity: warning
    annotations:
      summary: A node's memory is overcommitted and nearly used up.
      description: Node {{ $labels.node }} of {{ $labels.cluster }} uses {{ $value | humanizePercentage
        }} of its memory, and its pods' limits allow more than it has.
      action: Move a large pod off the node. Then raise memory requests as `kubecap recommend` advises.
      runbook_url: docs/alerts.md#kubecapnodememoryovercommitted
  - alert: KubecapEvictionsBlocked
    expr: sum by (cluster) ((kubecap_cluster_blocked_evictions) and on (cluster, job,
      instance) replica:kubecap_best:score) > 0
    for: 2h
    keep_firing_for: 10m
    labels:
      severity: info
    annotations:
      summary: Eviction limits keep a cluster out of balance.
      description: Limits prevent {{ $value }} eviction(s) that would balance {{ $labels.cluster
        }}.
      action: Check that the descheduler runs. Then run it more often, or raise its eviction limits.
      runbook_url: docs/alerts.md#kubecapevictionsblocked
- name: kubecap-slow
  interval: 5m
  rules:
  - alert: KubecapPodsUnsampled
    expr: sum by (cluster) ((kubecap_cluster_unsampled_pods) and on (cluster, job,
      instance) replica:kubecap_best:score) > 0 and on (cluster) ((sum by (cluster,
      pool, node) ((kubecap_node_requests{resource="pods"}) and on (cluster, job, instance)
      replica:kubecap_best:score) > 0 unless sum by (cluster, pool, node) ((kubecap_node_pod_usage{resource="cpu"})
      and on (cluster, job, instance) replica:kubecap_best:score)) and on (cluster,
      pool, node) kubecap_node_info{state!="not_ready"} offset 10m and on (cluster) kubecap_cluster_usage
      or (sum by (cluster, namespace) ((kubecap_namespace_requests{resource="pods"}) and on
      (cluster, job, instance) replica:kubecap_best:score) unless sum by (cluster,
      namespace) ((kubecap_namespace_usage{resource="cpu"}) and on (cluster, job, instance)
      replica:kubecap_best:score)) and max by (cluster, namespace) (kubecap_namespace_up) ==
      1)
    for: 3h
    keep_firing_for: 10m
    labels:
      severity: warning
    annotations:
      summary: The usage of some pods stays unknown.
      description: '{{ $value }} pod(s) of {{ $labels.cluster }} have no sample, so some usage
        figures are absent.'
      action: Find the pods that `kubectl top pod -A` lacks, and read metrics-server's log.
      runbook_url: docs/alerts.md#kubecappodsunsampled
  - alert: KubecapPoolFillingUp
    expr: (((pool:kubecap_room:ratio{resource=~"cpu|memory|pods"} / (max_over_time(min_over_time(((pool:kubecap_room:ratio{resource=~"cpu|memory|pods"}
      offset 1d - pool:kubecap_room:ratio{resource=~"cpu|memory|pods"}) < (pool:kubecap_room:ratio{resource=~"cpu|memory|pods"}
      offset 2d - pool:kubecap_room:ratio{resource=~"cpu|memory|pods"} offset 1d) or (pool:kubecap_room:ratio{resource=~"cpu|memory|pods"}
      offset 2d - pool:kubecap_room:ratio{resource=~"cpu|memory|pods"} offset 1d) and (pool:kubecap_room:ratio{resource=~"cpu|memory|pods"}
      offset 1d - pool:kubecap_room:ratio{resource=~"cpu|memory|pods"}))[3h:30m])[4d:1h]) > 0) unless
      abs(pool:kubecap_room:ratio{resource=~"cpu|memory|pods"} offset 7d - pool:kubecap_room:ratio{resource=~"cpu|memory|pods"})
      < 0.03) < 4 or clamp_min(quantile_over_time(0.1, pool:kubecap_room:ratio{resource=~"cpu|memory|pods"}[7d:1h]),
      0.1) / clamp_min((avg_over_time((pool:kubecap_room:ratio{resource=~"cpu|memory|pods"} offset 7d
      - pool:kubecap_room:ratio{resource=~"cpu|memory|pods"})[1d:1h]) / 7 < quantile_over_time(0.5, (pool:kubecap_room:ratio{resource=~"cpu|memory|pods"}
      offset 1d - pool:kubecap_room:ratio{resource=~"cpu|memory|pods"})[7d:1h]) or quantile_over_time(0.5,
      (pool:kubecap_room:ratio{resource=~"cpu|memory|pods"} offset 1d - pool:kubecap_room:ratio{resource=~"cpu|memory|pods"})[7d:1h])
      and avg_over_time((pool:kubecap_room:ratio{resource=~"cpu|memory|pods"} offset 7d - pool:kubecap_room:ratio{resource=~"cpu|memory|pods"})[1d:1h])
      / 7), 0)) and pool:kubecap_room:ratio{resource=~"cpu|memory|pods"} >= 0.1) < 21
    for: 1h
    keep_firing_for: 10m
    labels:
      severity: warning
    annotations:
      summary: A pool will be full within three weeks.
      description: Pool {{ $labels.pool }} of {{ $labels.cluster }} runs out of {{ $labels.resource
        }} in {{ $value | printf "%.1f" }} days at this rate.
      action: Find whose requests grew on the Teams dashboard. Then add nodes, raise the autoscaler's
        limit, or lower requests as `kubecap recommend` advises.
      runbook_url: docs/alerts.md#kubecappoolfillingup
  - alert: KubecapPoolCannotLoseNode
    expr: (sum by (cluster, pool) ((kubecap_pool_stranded_pods{loss="node", cause="room"}) and
      on (cluster, job, instance) replica:kubecap_best:score) > 0 unless on (cluster,
      pool) (pool:kubecap_room:ratio{resource=~".+/.+|dra:.+"} < 0.5 unless on (cluster, resource)
      sum by (cluster, resource) ((kubecap_cluster_unschedulable) and on (cluster,
      job, instance) replica:kubecap_best:score) > 0) or -(sum by (cluster, pool, resource)
      ((kubecap_node_schedulable{resource=~"cpu|memory|pods"}) and on (cluster, job, instance)
      replica:kubecap_best:score) - max by (cluster, pool, resource) ((kubecap_node_requests{resource=~"cpu|memory|pods"}
      - kubecap_node_daemon_requests{resource=~"cpu|memory|pods"} + kubecap_node_schedulable{resource=~"cpu|memory|pods"})
      and on (cluster, job, instance) replica:kubecap_best:score) unless count by (cluster,
      pool, resource) ((kubecap_node_requests{resource=~"cpu|memory|pods"} unless kubecap_node_schedulable{resource=~"cpu|memory|pods"})
      and on (cluster, job, instance) replica:kubecap_best:score)) > 0 and on (cluster,
      pool) sum by (cluster, pool) ((kubecap_pool_info{autoscaled="false"}) and on (cluster,
      job, instance) replica:kubecap_best:score) unless on (cluster, pool) sum by (cluster,
      pool) ((kubecap_pool_stranded_pods{loss="node"}) and on (cluster, job, instance) replica:kubecap_best:score))
      and on (cluster, pool) pool:kubecap_growth:sum and on (cluster, pool) sum by
      (cluster, pool) (pool:kubecap_nodes:count) > 1
    for: 1h
    keep_firing_for: 10m
    labels:
      severity: warning
    annotations:
      summary: A pool cannot lose a node.
      description: Pool {{ $labels.pool }} of {{ $labels.cluster }} would {{ if $labels.resource
        }}lack {{ $value | humanize }} of {{ $labels.resource }} for the pods{{ else }}have no room for
        {{ $value }} pod(s){{ end }} of a lost node.
      action: Add a node before the next upgrade. `kubecap simulate outage --worst node` names the pods.
      runbook_url: docs/alerts.md#kubecappoolcannotlosenode
  - alert: KubecapPoolCannotLoseZone
    expr: (sum by (cluster, pool) ((kubecap_pool_stranded_pods{loss="zone", cause="room"}) and
      on (cluster, job, instance) replica:kubecap_best:score) > 0 unless on (cluster,
      pool) (pool:kubecap_room:ratio{resource=~".+/.+|dra:.+"} < 0.5 unless on (cluster, resource)
      sum by (cluster, resource) ((kubecap_cluster_unschedulable) and on (cluster,
      job, instance) replica:kubecap_best:score) > 0)) and on (cluster, pool) pool:kubecap_growth:sum
      and on (cluster, pool) sum by (cluster, pool) (pool:kubecap_nodes:count) > 1
      and on (cluster) count by (cluster) (count by (cluster, zone) (pool:kubecap_nodes:count{zone!=""}))
      > 1
    for: 1h
    keep_firing_for: 10m
    labels:
      severity: info
    annotations:
      summary: A pool cannot lose a zone.
      description: Pool {{ $labels.pool }} of {{ $labels.cluster }} would have no room for {{
        $value }} pod(s) of a lost zone.
      action: Add room in the other zones. `kubecap simulate outage --worst zone` names the pods.
      runbook_url: docs/alerts.md#kubecappoolcannotlosezone
  - alert: KubecapLastingWaste
    expr: quantile_over_time(0.05, namespace:kubecap_idle:sum[1d:10m]) > (clamp_min(sum by (cluster,
      namespace, resource) ((kubecap_namespace_requests{resource="cpu"}) and on (cluster, job,
      instance) replica:kubecap_best:score) / 2, 4) or clamp_min(sum by (cluster, namespace,
      resource) ((kubecap_namespace_requests{resource="memory"}) and on (cluster, job, instance)
      replica:kubecap_best:score) / 2, 16 * 2^30)) and count_over_time(namespace:kubecap_idle:sum[1d:10m])
      > 0.95 * 144
    for: 1h
    keep_firing_for: 10m
    labels:
      severity: info
    annotations:
      summary: A namespace leaves most of its requests idle.
      description: Namespace {{ $labels.namespace }} of {{ $labels.cluster }} has left {{ $value
        | humanize }} of requested {{ $labels.resource }} idle for a day.
      action: '`kubecap recommend -n {{ $labels.namespace }}` says what each container should request.'
      runbook_url: docs/alerts.md#kubecaplastingwaste
