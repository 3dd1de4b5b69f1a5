# Every key with its default. All are optional; docs/configuration.md explains them.

# Empty: the kubeconfig's current context, or else the cluster that kubecap runs in.
clusters: []

interval: 15s       # how often usage is polled and the figures are refreshed
stale_after: 5m     # how long the last data of a failing source is still served
detail: workload    # the finest level: namespace, workload, pod or container
drop: []            # families not to export, as globs: [kubecap_*_reclaimable]
skip_sources: []    # optional sources not to read, as globs: [resource*]
cluster_label: cluster

# A node's pool is the value of the first of these labels that it has.
pool_labels:
  - karpenter.sh/nodepool
  - eks.amazonaws.com/nodegroup
  - cloud.google.com/gke-nodepool
  - kubernetes.azure.com/agentpool
  - kops.k8s.io/instancegroup
  - nvidia.com/gpu.product
  - node.kubernetes.io/instance-type
autoscaled_pools: []    # globs; Karpenter's and the cluster autoscaler's pools are detected
pools: []               # a pool's max_nodes or node_groups, or that it is meant_full
autoscaler_status: kube-system/cluster-autoscaler-status
exclude_nodes: type=virtual-kubelet

workload_kinds: []      # more controllers whose names last, such as CloneSet

# Kubernetes labels to put on series as label_<name>.
export_labels:
  nodes: []
  namespaces: []
  pods: []

reclaim:
  max_node_utilization_percent: {cpu: 80, memory: 80}
  reserved: {cpu: 0, memory: 0}
  margin_percent: 15    # added to each pod's peak
  window: 5m            # how long a peak is remembered, at least
  warm_up: 5m           # until then a pod counts at its requests or more

shapes: []
