{{- define "kubecap.name" -}}
{{ .Values.nameOverride | default .Chart.Name }}
{{- end }}

{{- /* Short enough for a StatefulSet's suffixes to fit in a label. */ -}}
{{- define "kubecap.fullname" -}}
{{- $name := include "kubecap.name" . }}
{{- $joined := ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) }}
{{- .Values.fullnameOverride | default $joined | trunc 48 | trimSuffix "-" }}
{{- end }}

{{- define "kubecap.selector" -}}
app.kubernetes.io/name: {{ include "kubecap.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "kubecap.labels" -}}
{{ include "kubecap.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- /* Ends with the labels, so that a caller can add more. */ -}}
{{- define "kubecap.metadata" -}}
name: {{ include "kubecap.fullname" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "kubecap.labels" . | nindent 2 }}
{{- end }}

{{- define "kubecap.serviceAccount" -}}
{{- if .Values.serviceAccount.create }}
{{- .Values.serviceAccount.name | default (include "kubecap.fullname" .) }}
{{- else }}
{{- required "serviceAccount.name is needed when serviceAccount.create is false" .Values.serviceAccount.name }}
{{- end }}
{{- end }}

{{- define "kubecap.image" -}}
{{- $image := .Values.image }}
{{- list $image.registry $image.repository | compact | join "/" }}
{{- if $image.digest }}@{{ $image.digest }}{{ else }}:{{ $image.tag | default .Chart.AppVersion }}{{ end }}
{{- end }}

{{- define "kubecap.config" -}}
{{- $config := .Values.config | default dict }}
{{- $clusters := list }}
{{- if .Values.localCluster.enabled }}
  {{- $clusters = append $clusters (set (omit .Values.localCluster "enabled") "from" "in-cluster") }}
{{- end }}
{{- range .Values.kubeconfigSecrets }}
  {{- $place := dict "from" "kubeconfig" "path" (printf "/etc/kubecap/clusters/%s" .secretName) }}
  {{- $clusters = append $clusters (merge $place (omit . "secretName")) }}
{{- end }}
{{- $clusters = concat $clusters ($config.clusters | default list) }}
{{- if not $clusters }}
  {{- fail "There is no cluster to watch: set localCluster.enabled, kubeconfigSecrets or config.clusters" }}
{{- end }}
{{- toYaml (set (omit $config "clusters") "clusters" $clusters) }}
{{- end }}

{{- /* The names without repeats, since several entries may read one Secret. */ -}}
{{- define "kubecap.kubeconfigSecrets" -}}
{{- $names := list }}
{{- range .Values.kubeconfigSecrets }}
  {{- $names = append $names .secretName }}
{{- end }}
{{- toYaml (uniq $names) }}
{{- end }}

{{- define "kubecap.scheme" -}}
{{ ternary "https" "http" (not (empty (.Values.webConfig).tls_server_config)) }}
{{- end }}

{{- /* Takes the root and the path of a generated file. */ -}}
{{- define "kubecap.file" -}}
{{- $root := first . }}
{{- $root.Files.Get (last .) | replace "__cluster_label__" (($root.Values.config).cluster_label | default "cluster") }}
{{- end }}
