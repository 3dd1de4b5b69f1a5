{{- with .Values.prometheus.rules }}
{{- if .enabled }}
{{- $file := include "kubecap.file" (list $ "files/rules.yaml") | replace "docs/alerts.md" .runbookUrl }}
{{- $unknown := .disabled | default list }}
{{- $groups := list }}
{{- range $group := (fromYaml $file).groups }}
  {{- $kept := list }}
  {{- range $group.rules }}
    {{- if has .alert $unknown }}
      {{- $unknown = without $unknown .alert }}
    {{- else }}
      {{- $kept = append $kept . }}
    {{- end }}
  {{- end }}
  {{- if $kept }}
    {{- $groups = append $groups (set $group "rules" $kept) }}
  {{- end }}
{{- end }}
{{- with $unknown }}
{{- fail (printf "prometheus.rules.disabled names no such alert: %s" (join ", " .)) }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "kubecap.metadata" $ | nindent 2 }}
    {{- with .additionalLabels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
{{- end }}
