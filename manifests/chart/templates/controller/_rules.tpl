{{/*
The controller's rules for one kind of role, ClusterRole or Role. `make generate` writes them from the +kubebuilder:rbac
markers under internal/controller. A marker's roleName says when it is granted, and one without is always granted.
*/}}
{{- define "berth.controller.rules" -}}
{{- $controller := .root.Values.controller }}
{{- $issues := eq (include "berth.controller.issuer" .root) "berth" }}
{{- $granted := dict
  "always" true
  "autoscaler" (ne $controller.autoscaler "None")
  "moves" $controller.moves.enabled
  "webhooks" $controller.webhooks.enabled
  "issuer" $issues
  "issuer-for-webhooks" (and $issues $controller.webhooks.enabled)
  "issuer-for-api" (and $issues $controller.api.enabled)
}}
{{- range .root.Files.Get "files/zz_generated.rbac.yaml" | splitList "---\n" | compact }}
{{- $role := fromYaml . }}
{{- if not (hasKey $granted $role.metadata.name) }}
{{- fail (printf "templates/controller/_rules.tpl does not say when the roleName %s is granted" $role.metadata.name) }}
{{- end }}
{{- if and (eq $role.kind $.kind) (get $granted $role.metadata.name) }}
{{- range $role.rules }}
- apiGroups: {{ toJson .apiGroups }}
  resources: [{{ join ", " .resources }}]
  {{- with .resourceNames }}
  resourceNames: [{{ join ", " . }}]
  {{- end }}
  verbs: [{{ join ", " .verbs }}]
{{- end }}
{{- end }}
{{- end }}
{{- end }}
