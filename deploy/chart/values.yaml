# No image is published. Build one from the Dockerfile, push it, and name it here: see docs/install.md.
image:
  registry: ""
  repository: kubecap
  tag: "" # default: the chart's appVersion
  digest: "" # used in place of the tag
  pullPolicy: IfNotPresent
imagePullSecrets: []

nameOverride: ""
fullnameOverride: ""

# The cluster that kubecap runs in. It takes the keys of any `clusters` entry, such as labels and namespaces.
localCluster:
  enabled: true
  name: local

# Secrets of this namespace in which each key is a kubeconfig. Other keys go into the `clusters` entry.
kubeconfigSecrets: []
# - {secretName: members, name_from: file, labels: {env: prod}}

# kubecap's config file. Its `clusters` join those above. A change needs no restart.
config: {}
#  detail: pod
#  clusters:
#    - {from: argocd, namespace: argocd}

# Each replica reads every cluster. Rules and dashboards count a cluster once.
replicas: 1
# Above 1, each replica is a StatefulSet whose pods divide the clusters between them.
shards: 1

extraArgs: []
env: []
envFrom: []
volumes: []
volumeMounts: []
initContainers: []

# TLS and passwords, in the Prometheus exporter-toolkit format. Probes and the ServiceMonitor follow it.
webConfig: {}
#  tls_server_config: {cert_file: /etc/kubecap/tls/tls.crt, key_file: /etc/kubecap/tls/tls.key}
# A Secret to mount at /etc/kubecap/tls.
tlsSecret: ""

# Serves the whole fleet's usage as this cluster's metrics.k8s.io. Only for a hub with no metrics-server.
metricsApi:
  enabled: false
  caBundle: "" # PEM of the CA that signed kubecap's certificate
  annotations: {} # of the APIService, such as cert-manager.io/inject-ca-from in place of caBundle

# The RBAC rules follow the `clusters` entries that use the pod's ServiceAccount.
rbac:
  create: true
serviceAccount:
  create: true
  name: ""
  annotations: {}

service:
  type: ClusterIP
  port: 19817
  annotations: {}

prometheus:
  monitor:
    enabled: false
    additionalLabels: {}
    interval: 30s
    scrapeTimeout: ""
    relabelings: [] # applied after the chart's own
    metricRelabelings: []
    tlsConfig: {}
    basicAuth: {}
  rules:
    enabled: false
    additionalLabels: {}
    disabled: [] # names of alerts
    runbookUrl: docs/alerts.md # set it to a URL of that page, to make each alert's runbook_url a link

dashboards:
  enabled: false
  namespace: "" # default: the release's
  labels: {grafana_dashboard: "1"}
  annotations: {}

# docs/performance.md says how many pods these are enough for.
resources:
  requests: {cpu: 50m, memory: 256Mi}
  limits: {memory: 1Gi}

# No UID is pinned: the image runs as 65532, and OpenShift assigns one of its own.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
containerSecurityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
topologySpreadConstraints: []
affinity: {} # default: kubecap's pods prefer different nodes

podDisruptionBudget: {}
#  maxUnavailable: 1

networkPolicy:
  enabled: false
  from: [] # peers that may connect; default: the pods of this namespace
  egress: [] # rules; default: no limit
