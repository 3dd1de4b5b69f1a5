{{- /* Takes the root and a path. The kubelet has no client certificate, so where one is required it can only connect. */ -}}
{{- define "kubecap.probe" -}}
{{- $root := first . }}
{{- $tls := ($root.Values.webConfig).tls_server_config | default dict }}
{{- if hasPrefix "Require" ($tls.client_auth_type | default "") -}}
tcpSocket:
  port: web
{{- else -}}
httpGet:
  path: {{ last . }}
  port: web
  scheme: {{ include "kubecap.scheme" $root | upper }}
{{- end }}
timeoutSeconds: 5
{{- end }}

{{- define "kubecap.container" -}}
name: kubecap
image: {{ include "kubecap.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
args:
  - serve
  - --config.file=/etc/kubecap/config/kubecap.yaml
  - --web.listen-address=:19817
  {{- if .Values.webConfig }}
  - --web.config.file=/etc/kubecap/web/web.yaml
  {{- end }}
  {{- if .Values.metricsApi.enabled }}
  - --web.enable-metrics-api
  {{- end }}
  {{- if gt (int .Values.shards) 1 }}
  - --shard=$(POD_NAME)
  - --total-shards={{ .Values.shards }}
  {{- end }}
  {{- range .Values.extraArgs }}
  - {{ quote . }}
  {{- end }}
env:
  - name: POD_NAME
    valueFrom:
      fieldRef:
        fieldPath: metadata.name
  {{- with .Values.env }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
ports:
  - name: web
    containerPort: 19817
livenessProbe:
  {{- include "kubecap.probe" (list . "/healthz") | nindent 2 }}
  failureThreshold: 6
readinessProbe:
  {{- include "kubecap.probe" (list . "/readyz") | nindent 2 }}
  periodSeconds: 5
{{- range $key, $value := dict "envFrom" .Values.envFrom "resources" .Values.resources "securityContext" .Values.containerSecurityContext }}
{{- if $value }}
{{ toYaml (dict $key $value) }}
{{- end }}
{{- end }}
volumeMounts:
  - {name: config, mountPath: /etc/kubecap/config, readOnly: true}
  - {name: tmp, mountPath: /tmp}
  {{- if .Values.webConfig }}
  - {name: web, mountPath: /etc/kubecap/web, readOnly: true}
  {{- end }}
  {{- if .Values.tlsSecret }}
  - {name: tls, mountPath: /etc/kubecap/tls, readOnly: true}
  {{- end }}
  {{- range $number, $secret := include "kubecap.kubeconfigSecrets" . | fromYamlArray }}
  - {name: clusters-{{ $number }}, mountPath: /etc/kubecap/clusters/{{ $secret }}, readOnly: true}
  {{- end }}
  {{- with .Values.volumeMounts }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{- define "kubecap.pod" -}}
serviceAccountName: {{ include "kubecap.serviceAccount" . }}
automountServiceAccountToken: {{ not (empty (include "kubecap.rbacRules" . | fromYaml)) }}
{{- /* A Service called kubecap would otherwise add KUBECAP_* variables. */}}
enableServiceLinks: false
containers:
  - {{- include "kubecap.container" . | nindent 4 }}
volumes:
  - {name: config, configMap: {name: {{ include "kubecap.fullname" . }}}}
  - {name: tmp, emptyDir: {sizeLimit: 64Mi}}
  {{- if .Values.webConfig }}
  - {name: web, secret: {secretName: {{ include "kubecap.fullname" . }}-web}}
  {{- end }}
  {{- with .Values.tlsSecret }}
  - {name: tls, secret: {secretName: {{ quote . }}}}
  {{- end }}
  {{- range $number, $secret := include "kubecap.kubeconfigSecrets" . | fromYamlArray }}
  - {name: clusters-{{ $number }}, secret: {secretName: {{ quote $secret }}}}
  {{- end }}
  {{- with .Values.volumes }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- $given := pick .Values "affinity" "imagePullSecrets" "initContainers" "nodeSelector" "priorityClassName" "tolerations" "topologySpreadConstraints" }}
{{- range $key, $value := set $given "securityContext" .Values.podSecurityContext }}
{{- if $value }}
{{ toYaml (dict $key $value) }}
{{- end }}
{{- end }}
{{- if not .Values.affinity }}
affinity:
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 100
        podAffinityTerm:
          topologyKey: kubernetes.io/hostname
          labelSelector:
            matchLabels:
              {{- include "kubecap.selector" . | nindent 14 }}
{{- end }}
{{- end }}
