{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "kubecap.metadata" . | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- if .Values.rbac.create }}
{{- /* Named after the release's namespace too, since releases of one name can share a cluster. */}}
{{- $name := list (include "kubecap.fullname" .) .Release.Namespace | uniq | join ":" }}
{{- range $namespace, $rules := include "kubecap.rbacRules" . | fromYaml }}
{{- $kind := ternary "ClusterRole" "Role" (eq $namespace "*") }}
{{- $metadata := dict "name" $name "labels" (include "kubecap.labels" $ | fromYaml) }}
{{- if eq $kind "Role" }}
{{- $_ := set $metadata "namespace" $namespace }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- toYaml $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ quote $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "kubecap.serviceAccount" $ }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- end }}
