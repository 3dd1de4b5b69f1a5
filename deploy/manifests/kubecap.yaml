# Written by `make generate` from deploy/chart. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: kubecap
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kubecap
  namespace: kubecap
  labels:
    app.kubernetes.io/name: kubecap
    app.kubernetes.io/instance: kubecap
    app.kubernetes.io/version: 0.1.0
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: kubecap
  namespace: kubecap
  labels:
    app.kubernetes.io/name: kubecap
    app.kubernetes.io/instance: kubecap
    app.kubernetes.io/version: 0.1.0
data:
  kubecap.yaml: |
    clusters:
    - from: in-cluster
      name: local
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: kubecap
    app.kubernetes.io/name: kubecap
    app.kubernetes.io/version: 0.1.0
  name: kubecap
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
    app.kubernetes.io/instance: kubecap
    app.kubernetes.io/name: kubecap
    app.kubernetes.io/version: 0.1.0
  name: kubecap
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kubecap
subjects:
- kind: ServiceAccount
  name: kubecap
  namespace: kubecap
---
apiVersion: v1
kind: Service
metadata:
  name: kubecap
  namespace: kubecap
  labels:
    app.kubernetes.io/name: kubecap
    app.kubernetes.io/instance: kubecap
    app.kubernetes.io/version: 0.1.0
spec:
  type: ClusterIP
  selector:
    app.kubernetes.io/name: kubecap
    app.kubernetes.io/instance: kubecap
  ports:
  - name: web
    port: 19817
    targetPort: web
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kubecap
  namespace: kubecap
  labels:
    app.kubernetes.io/name: kubecap
    app.kubernetes.io/instance: kubecap
    app.kubernetes.io/version: 0.1.0
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/instance: kubecap
      app.kubernetes.io/name: kubecap
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: kubecap
        app.kubernetes.io/name: kubecap
    spec:
      serviceAccountName: kubecap
      automountServiceAccountToken: true
      enableServiceLinks: false
      containers:
      - name: kubecap
        image: kubecap:0.1.0
        imagePullPolicy: IfNotPresent
        args:
        - serve
        - --config.file=/etc/kubecap/config/kubecap.yaml
        - --web.listen-address=:19817
        env:
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        ports:
        - name: web
          containerPort: 19817
        livenessProbe:
          httpGet:
            path: /healthz
            port: web
            scheme: HTTP
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet:
            path: /readyz
            port: web
            scheme: HTTP
          timeoutSeconds: 5
          periodSeconds: 5
        resources:
          limits:
            memory: 1Gi
          requests:
            cpu: 50m
            memory: 256Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        volumeMounts:
        - name: config
          mountPath: /etc/kubecap/config
          readOnly: true
        - name: tmp
          mountPath: /tmp
      volumes:
      - name: config
        configMap:
          name: kubecap
      - name: tmp
        emptyDir:
          sizeLimit: 64Mi
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm:
              topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: kubecap
                  app.kubernetes.io/instance: kubecap
