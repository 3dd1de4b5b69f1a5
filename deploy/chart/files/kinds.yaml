# Written by `make generate` from exporter/kube/kinds/table.py. Do not edit.
kinds:
- namespaced: true
  required: true
  rule:
    apiGroups: ['']
    resources: [pods]
    verbs: [list, watch]
  source: pods
- namespaced: true
  required: true
  rule:
    apiGroups: [metrics.k8s.io]
    resources: [pods]
    verbs: [list]
  source: pod_usage
- namespaced: false
  required: true
  rule:
    apiGroups: ['']
    resources: [nodes]
    verbs: [list, watch]
  source: nodes
- namespaced: false
  required: true
  rule:
    apiGroups: [metrics.k8s.io]
    resources: [nodes]
    verbs: [list]
  source: node_usage
- namespaced: false
  required: false
  rule:
    apiGroups: ['']
    resources: [namespaces]
    verbs: [list, watch]
  source: namespaces
- namespaced: true
  required: false
  rule:
    apiGroups: ['']
    resources: [resourcequotas]
    verbs: [list]
  source: resourcequotas
- namespaced: true
  required: false
  rule:
    apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list]
  source: horizontalpodautoscalers
- namespaced: false
  required: false
  rule:
    apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list]
  source: nodepools
- namespaced: false
  required: false
  rule:
    apiGroups: ['']
    resourceNames: [cluster-autoscaler-status]
    resources: [configmaps]
    verbs: [get]
  source: autoscaler_status
- namespaced: false
  required: false
  rule:
    apiGroups: [resource.k8s.io]
    resources: [resourceslices]
    verbs: [list]
  source: resourceslices
- namespaced: true
  required: false
  rule:
    apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [list]
  source: resourceclaims
- namespaced: false
  required: false
  rule:
    apiGroups: [resource.k8s.io]
    resources: [deviceclasses]
    verbs: [list]
  source: deviceclasses
- namespaced: false
  required: false
  rule:
    apiGroups: [resource.k8s.io]
    resources: [devicetaintrules]
    verbs: [list]
  source: devicetaintrules
- namespaced: true
  required: false
  rule:
    apiGroups: [autoscaling.k8s.io]
    resources: [verticalpodautoscalers]
    verbs: [list]
  source: verticalpodautoscalers
- namespaced: true
  required: false
  rule:
    apiGroups: ['']
    resources: [limitranges]
    verbs: [list]
  source: limitranges
- namespaced: false
  required: false
  rule:
    apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list]
  source: runtimeclasses
- namespaced: false
  required: false
  rule:
    apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list]
  source: priorityclasses
- namespaced: true
  required: false
  rule:
    apiGroups: [resource.k8s.io]
    resources: [resourceclaimtemplates]
    verbs: [list]
  source: resourceclaimtemplates
- namespaced: true
  required: false
  rule:
    apiGroups: ['']
    resources: [persistentvolumeclaims]
    verbs: [list]
  source: persistentvolumeclaims
- namespaced: false
  required: false
  rule:
    apiGroups: ['']
    resources: [persistentvolumes]
    verbs: [list]
  source: persistentvolumes
- namespaced: true
  required: false
  rule:
    apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  source: poddisruptionbudgets
- namespaced: true
  required: false
  rule:
    apiGroups: [apps]
    resources: [replicasets]
    verbs: [list]
  source: replicasets
- namespaced: true
  required: false
  rule:
    apiGroups: [apps]
    resources: [statefulsets]
    verbs: [list]
  source: statefulsets
- namespaced: true
  required: false
  rule:
    apiGroups: [apps]
    resources: [daemonsets]
    verbs: [list]
  source: daemonsets
- namespaced: true
  required: false
  rule:
    apiGroups: [batch]
    resources: [jobs]
    verbs: [list]
  source: jobs
