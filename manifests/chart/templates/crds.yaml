{{- include "berth.completeValues" . -}}
{{- /* Helm never upgrades what is in a chart's crds directory, so these are templates. */ -}}
{{- if .Values.crds.create }}
{{- $plurals := list "membermoves" "placementpolicies" }}
{{- /* The operator's come only with it. kubectl would take "certificates" for Berth's, and no longer for cert-manager's. */}}
{{- if .Values.operator.enabled }}
{{- $plurals = concat $plurals (list "certificates" "postgresclusters" "servicescaffolds") }}
{{- end }}
{{- range $plurals }}
{{- $path := printf "files/crds/berth.dev_%s.yaml" . }}
{{- $keep := dict "annotations" (include "berth.kept" $ | fromYaml) "labels" (dict "app.kubernetes.io/name" "berth") }}
---
{{ merge ($.Files.Get $path | fromYaml) (dict "metadata" $keep) | toYaml }}
{{- end }}
{{- end }}
