{{- /* The rules that the pod's own identity needs, by namespace. "*" is the whole cluster. */ -}}
{{- define "kubecap.rbacRules" -}}
{{- $config := include "kubecap.config" . | fromYaml }}
{{- $needs := list }}
{{- range $config.clusters }}
  {{- $ownHub := not (or .kubeconfig .context) }}
  {{- /* With no selector, Argo CD's clusters include the one that it runs in. */}}
  {{- if or (eq .from "in-cluster") (and (eq .from "argocd") $ownHub (not .selector)) }}
    {{- $entry := . }}
    {{- range $kind := ($.Files.Get "files/kinds.yaml" | fromYaml).kinds }}
      {{- $exported := and (eq $kind.source "namespaces") (not (empty ($config.export_labels).namespaces)) }}
      {{- $skipped := false }}
      {{- range $config.skip_sources }}
        {{- $pattern := printf "^%s$" (regexQuoteMeta . | replace "\\*" ".*" | replace "\\?" ".") }}
        {{- $skipped = or $skipped (regexMatch $pattern $kind.source) }}
      {{- end }}
      {{- $rule := $kind.rule }}
      {{- if and $rule.resourceNames (or $entry.autoscaler_status $config.autoscaler_status) }}
        {{- $_ := set $rule "resourceNames" (list (base (or $entry.autoscaler_status $config.autoscaler_status))) }}
      {{- end }}
      {{- if and $skipped (not (or $kind.required $exported)) }}
      {{- else if and $kind.namespaced $entry.namespaces }}
        {{- range $entry.namespaces }}
          {{- $needs = append $needs (list . $rule) }}
        {{- end }}
      {{- else if or $exported (not $entry.namespaces) }}
        {{- $needs = append $needs (list "*" $rule) }}
      {{- end }}
    {{- end }}
  {{- end }}
  {{- if and $ownHub (has .from (list "secrets" "argocd")) }}
    {{- $namespace := .namespace | default (ternary "argocd" "" (eq .from "argocd")) }}
    {{- $_ := required "A `from: secrets` entry needs a namespace: the chart grants no right to all Secrets" $namespace }}
    {{- $needs = append $needs (list $namespace (dict "apiGroups" (list "") "resources" (list "secrets") "verbs" (list "list"))) }}
  {{- end }}
  {{- if and $ownHub (eq .from "karmada") }}
    {{- fail "A `from: karmada` entry needs the kubeconfig of Karmada's own API server: mount it with volumes" }}
  {{- end }}
{{- end }}
{{- $rules := dict }}
{{- range uniq $needs }}
  {{- $_ := set $rules (first .) (append (get $rules (first .) | default list) (last .)) }}
{{- end }}
{{- toYaml $rules }}
{{- end }}
