{{/* The scheduler knows an agent's pod by these labels. */}}
{{- define "berth.agent.selector" -}}
app.kubernetes.io/name: berth
app.kubernetes.io/component: agent
{{- end }}

{{- define "berth.agent.labels" -}}
{{ include "berth.agent.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "berth.agent.clusterMetadata" -}}
name: berth-agent
labels:
  {{- include "berth.agent.labels" . | nindent 2 }}
{{- end }}

{{- define "berth.agent.metadata" -}}
{{ include "berth.agent.clusterMetadata" . }}
namespace: {{ .Release.Namespace | quote }}
{{- end }}

{{/* Takes the agent's values. */}}
{{- define "berth.check.agent" -}}
{{- if not (regexMatch `^(([0-8]?[0-9]|90)%|[1-9][0-9]{0,3}(\.[0-9]+)?(Mi|[GT]i?))$` (toString .reserve)) }}
{{- include "berth.refuse" (list "agent.reserve" .reserve "use a whole share from 0% to 90%, or a size such as 20Gi") }}
{{- end }}
{{- range $class, $_ := .directories }}
{{- if not (regexMatch "^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$" $class) }}
{{- include "berth.refuse" (list "a key in agent.directories" $class "use the name of a storage class") }}
{{- end }}
{{- end }}
{{- /* Root could talk to the container runtime through its socket, on a read-only mount too. */}}
{{- $wide := list "/" "/run" "/proc" "/dev" "/etc" "/var" "/var/run" "/var/lib" "/var/lib/kubelet" "/var/lib/rancher" "/var/lib/rancher/k3s" }}
{{- range .hostPaths }}
{{- if and $.readPrivateVolumes (has (clean .) $wide) }}
{{- $remedy := "with agent.readPrivateVolumes, name only the directories that hold volumes, such as /var/lib/rancher/k3s/storage" }}
{{- include "berth.refuse" (list "a path in agent.hostPaths" . $remedy) }}
{{- end }}
{{- end }}
{{- end }}
