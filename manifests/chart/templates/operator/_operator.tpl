{{- define "berth.operator.selector" -}}
app.kubernetes.io/name: berth
app.kubernetes.io/component: operator
{{- end }}

{{- define "berth.operator.labels" -}}
{{ include "berth.operator.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "berth.operator.clusterMetadata" -}}
name: berth-operator
labels:
  {{- include "berth.operator.labels" . | nindent 2 }}
{{- end }}

{{- define "berth.operator.metadata" -}}
{{ include "berth.operator.clusterMetadata" . }}
namespace: {{ .Release.Namespace | quote }}
{{- end }}

{{/*
The operator's rules for one kind of role, ClusterRole or Role. `make generate` writes them from the +kubebuilder:rbac
markers under internal/operator.
*/}}
{{- define "berth.operator.rules" -}}
{{- range .root.Files.Get "files/zz_generated.operator-rbac.yaml" | splitList "---\n" | compact }}
{{- $role := fromYaml . }}
{{- if eq $role.kind $.kind }}{{ toYaml $role.rules }}{{ end }}
{{- end }}
{{- end }}
