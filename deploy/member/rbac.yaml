# Written by `make generate` from deploy/chart. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: kubecap-reader
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kubecap-reader
  namespace: kubecap-reader
  labels:
    app.kubernetes.io/name: kubecap
    app.kubernetes.io/instance: kubecap-reader
    app.kubernetes.io/version: 0.1.0
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: kubecap-reader
    app.kubernetes.io/name: kubecap
    app.kubernetes.io/version: 0.1.0
  name: kubecap-reader
rules:
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - list
  - watch
- apiGroups:
  - metrics.k8s.io
  resources:
  - pods
  verbs:
  - list
- apiGroups:
  - ''
  resources:
  - nodes
  verbs:
  - list
  - watch
- apiGroups:
  - metrics.k8s.io
  resources:
  - nodes
  verbs:
  - list
- apiGroups:
  - ''
  resources:
  - namespaces
  verbs:
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - resourcequotas
  verbs:
  - list
- apiGroups:
  - autoscaling
  resources:
  - horizontalpodautoscalers
  verbs:
  - list
- apiGroups:
  - karpenter.sh
  resources:
  - nodepools
  verbs:
  - list
- apiGroups:
  - ''
  resourceNames:
  - cluster-autoscaler-status
  resources:
  - configmaps
  verbs:
  - get
- apiGroups:
  - resource.k8s.io
  resources:
  - resourceslices
  verbs:
  - list
- apiGroups:
  - resource.k8s.io
  resources:
  - resourceclaims
  verbs:
  - list
- apiGroups:
  - resource.k8s.io
  resources:
  - deviceclasses
  verbs:
  - list
- apiGroups:
  - resource.k8s.io
  resources:
  - devicetaintrules
  verbs:
  - list
- apiGroups:
  - autoscaling.k8s.io
  resources:
  - verticalpodautoscalers
  verbs:
  - list
- apiGroups:
  - ''
  resources:
  - limitranges
  verbs:
  - list
- apiGroups:
  - node.k8s.io
  resources:
  - runtimeclasses
  verbs:
  - list
- apiGroups:
  - scheduling.k8s.io
  resources:
  - priorityclasses
  verbs:
  - list
- apiGroups:
  - resource.k8s.io
  resources:
  - resourceclaimtemplates
  verbs:
  - list
- apiGroups:
  - ''
  resources:
  - persistentvolumeclaims
  verbs:
  - list
- apiGroups:
  - ''
  resources:
  - persistentvolumes
  verbs:
  - list
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  verbs:
  - list
- apiGroups:
  - apps
  resources:
  - replicasets
  verbs:
  - list
- apiGroups:
  - apps
  resources:
  - statefulsets
  verbs:
  - list
- apiGroups:
  - apps
  resources:
  - daemonsets
  verbs:
  - list
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: kubecap-reader
    app.kubernetes.io/name: kubecap
    app.kubernetes.io/version: 0.1.0
  name: kubecap-reader
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kubecap-reader
subjects:
- kind: ServiceAccount
  name: kubecap-reader
  namespace: kubecap-reader
---
apiVersion: v1
kind: Secret
metadata:
  name: kubecap-reader
  namespace: kubecap-reader
  annotations:
    kubernetes.io/service-account.name: kubecap-reader
type: kubernetes.io/service-account-token
