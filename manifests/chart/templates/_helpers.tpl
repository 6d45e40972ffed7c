{{/* A cluster has one scheduler named berth, so no name here depends on the release's. */}}

{{- define "berth.selector" -}}
app.kubernetes.io/name: berth
app.kubernetes.io/component: scheduler
{{- end }}

{{/* What outlives an uninstall lacks the component, so that kubectl can delete the rest by label. */}}
{{- define "berth.labels" -}}
{{ include "berth.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "berth.image" -}}
{{- with .Values.image -}}
{{ required "set image.repository to where you pushed Berth's image: see docs/install.md" .repository }}:
{{- .tag | default $.Chart.AppVersion }}{{ with .digest }}@{{ . }}{{ end }}
{{- end }}
{{- end }}

{{- define "berth.config" -}}
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection:
  leaderElect: true
  resourceName: berth
  resourceNamespace: {{ .Release.Namespace | quote }}
  {{- range $name, $duration := .Values.leaderElection }}
  {{ $name }}: {{ $duration }}
  {{- end }}
profiles:
  - schedulerName: berth
    pluginConfig:
      - name: BerthPlacement
        args:
          {{- pick .Values "defaultPolicy" "recognisers" "permitTimeout" "seatTimeout" | toYaml | nindent 10 }}
      - name: BerthVolumes
        args:
          {{- pick .Values "bindTimeoutSeconds" | toYaml | nindent 10 }}
{{- end }}
