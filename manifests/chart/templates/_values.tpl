{{/*
Any value may be null, which stands for its default. Helm removes such a value, or in a dependency may leave the null in place,
and gives a template no way to read values.yaml. So `make generate` copies that file to files/defaults.yaml, and every template
begins by including this, which mends .Values in place.
*/}}
{{- define "berth.completeValues" -}}
{{- include "berth.dropNulls" .Values }}
{{- include "berth.fillDefaults" (dict "values" .Values "defaults" (.Files.Get "files/defaults.yaml" | fromYaml)) }}
{{- end }}

{{- define "berth.dropNulls" -}}
{{- range $key, $value := omit . "global" }}
{{- if kindIs "invalid" $value }}
{{- $_ := unset $ $key }}
{{- else if kindIs "map" $value }}
{{- include "berth.dropNulls" $value }}
{{- end }}
{{- end }}
{{- end }}

{{/* It leaves out the values that an object can do without, since null is the only way to be rid of their defaults.
A switch that is null is off, as Helm has it. */}}
{{- define "berth.fillDefaults" -}}
{{- range $key, $default := .defaults }}
{{- $isRemovable := has $key (list "resources" "nodeSelector" "labels" "priorityClassName") }}
{{- if or $isRemovable (kindIs "bool" $default) }}
{{- else if not (hasKey $.values $key) }}
{{- $_ := set $.values $key $default }}
{{- else if kindIs "map" $default }}
{{- include "berth.fillDefaults" (dict "values" (get $.values $key) "defaults" $default) }}
{{- end }}
{{- end }}
{{- end }}
