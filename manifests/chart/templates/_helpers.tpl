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

{{- define "berth.controller.selector" -}}
app.kubernetes.io/name: berth
app.kubernetes.io/component: controller
{{- end }}

{{- define "berth.controller.labels" -}}
{{ include "berth.controller.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "berth.controller.clusterMetadata" -}}
name: berth-controller
labels:
  {{- include "berth.controller.labels" . | nindent 2 }}
{{- end }}

{{- define "berth.controller.metadata" -}}
{{ include "berth.controller.clusterMetadata" . }}
namespace: {{ .Release.Namespace | quote }}
{{- end }}

{{/* Who issues the controller's certificate: berth, cert-manager, or nobody if it serves nothing that needs one. */}}
{{- define "berth.controller.issuer" -}}
{{- with .Values.controller }}
{{- if and .enabled (or .webhooks.enabled .api.enabled) }}{{ .certificates.issuer }}{{ end }}
{{- end }}
{{- end }}

{{- define "berth.controller.injectCA" -}}
{{- if eq (include "berth.controller.issuer" .) "cert-manager" -}}
annotations:
  cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/berth-controller
{{- end }}
{{- end }}

{{/*
The annotations of what users' objects refer to. It outlives the release, under Helm and under Argo CD, which also applies it
before those objects.
*/}}
{{- define "berth.kept" -}}
helm.sh/resource-policy: keep
argocd.argoproj.io/sync-options: Prune=false,Delete=false
argocd.argoproj.io/sync-wave: "-2"
{{- end }}

{{/* For an object of another project's kind, whose CRD an operator may install while Argo CD syncs. */}}
{{- define "berth.ofAnotherProject" -}}
annotations:
  argocd.argoproj.io/sync-options: SkipDryRunOnMissingResource=true
{{- end }}

{{- define "berth.image" -}}
{{- with .Values.image -}}
{{ required "set image.repository to where you pushed Berth's image: see docs/tasks/install.md" .repository }}:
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
          {{- pick .Values "defaultPolicy" "recognisers" "passingTaints" "permitTimeout" "seatTimeout" | toYaml | nindent 10 }}
      - name: BerthVolumes
        args:
          {{- pick .Values "bindTimeoutSeconds" | toYaml | nindent 10 }}
{{- end }}
