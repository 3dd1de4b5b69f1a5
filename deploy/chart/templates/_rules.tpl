{{- /* The RBAC rules that the pod's ServiceAccount needs, by namespace. "*" is the whole cluster. */ -}}
{{- define "kubecap.rbacRules" -}}
{{- $config := include "kubecap.config" . | fromYaml }}
{{- $grants := list }}
{{- range $entry := $config.clusters }}
  {{- /* An entry with a kubeconfig or a context does not use the ServiceAccount. */}}
  {{- if not (or $entry.kubeconfig $entry.context) }}
    {{- if eq $entry.from "karmada" }}
      {{- fail "A `from: karmada` entry needs the kubeconfig of Karmada's own API server: mount it with volumes" }}
    {{- end }}
    {{- /* With no selector, Argo CD's clusters include the one that it runs in. */}}
    {{- if or (eq $entry.from "in-cluster") (and (eq $entry.from "argocd") (not $entry.selector)) }}
      {{- $grants = concat $grants (include "kubecap.grantsToReadCluster" (list $ $config $entry) | fromYamlArray) }}
    {{- end }}
    {{- if has $entry.from (list "secrets" "argocd") }}
      {{- $grants = append $grants (include "kubecap.grantToListSecrets" $entry | fromYaml) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- $rules := dict }}
{{- range uniq $grants }}
  {{- $_ := set $rules .namespace (append (get $rules .namespace | default list) .rule) }}
{{- end }}
{{- toYaml $rules }}
{{- end }}

{{- /* Takes the root, the config and an entry of `clusters`. Gives a list of {namespace, rule}. */ -}}
{{- define "kubecap.grantsToReadCluster" -}}
{{- $root := index . 0 }}
{{- $config := index . 1 }}
{{- $entry := index . 2 }}
{{- range $kind := ($root.Files.Get "files/kinds.yaml" | fromYaml).kinds }}
  {{- $hasExportedLabels := and (eq $kind.source "namespaces") ($config.export_labels).namespaces }}
  {{- $skipped := and (not $kind.required) (include "kubecap.matchesAny" (list $kind.source $config.skip_sources)) }}

  {{- /* An entry with `namespaces` reads only the namespaced kinds, and only there. */}}
  {{- $namespaces := list }}
  {{- if $hasExportedLabels }}
    {{- $namespaces = list "*" }}
  {{- else if and (not $skipped) (not $entry.namespaces) }}
    {{- $namespaces = list "*" }}
  {{- else if and (not $skipped) $kind.namespaced }}
    {{- $namespaces = $entry.namespaces }}
  {{- end }}

  {{- $renamed := and (eq $kind.source "autoscaler_status") (or $entry.autoscaler_status $config.autoscaler_status) }}
  {{- if $renamed }}
    {{- $_ := set $kind.rule "resourceNames" (list (base $renamed)) }}
  {{- end }}

  {{- range $namespaces }}
- {{ dict "namespace" . "rule" $kind.rule | toJson }}
  {{- end }}
{{- end }}
{{- end }}

{{- /* Takes an entry of `clusters`. */ -}}
{{- define "kubecap.grantToListSecrets" -}}
{{- $namespace := .namespace | default (ternary "argocd" "" (eq .from "argocd")) }}
{{- if and (eq .from "argocd") (eq $namespace "*") }}
  {{- fail "A `from: argocd` entry takes one namespace, not \"*\"" }}
{{- end }}
namespace: {{ required "A `from: secrets` entry needs a namespace, or \"*\" to read the Secrets of all namespaces" $namespace | quote }}
rule: {apiGroups: [""], resources: [secrets], verbs: [list]}
{{- end }}

{{- /* Takes a name and a list of globs. Gives text if one matches, and nothing otherwise. */ -}}
{{- define "kubecap.matchesAny" -}}
{{- $name := index . 0 }}
{{- range index . 1 }}
  {{- if regexMatch (printf "^%s$" (regexQuoteMeta . | replace "\\*" ".*" | replace "\\?" ".")) $name }}yes{{ end }}
{{- end }}
{{- end }}
