{{- include "berth.completeValues" . -}}
{{- /* Helm never upgrades what is in a chart's crds directory, so these are templates. */ -}}
{{- if .Values.crds.create }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $keep := dict "annotations" (include "berth.kept" $ | fromYaml) "labels" (dict "app.kubernetes.io/name" "berth") }}
---
{{ merge ($.Files.Get $path | fromYaml) (dict "metadata" $keep) | toYaml }}
{{- end }}
{{- end }}
