{{/*
The variables of an admission policy, of which `member` says whether the pod may be one. It is what the controller's
CandidateKey says, in CEL, so that the API server can tell without the controller. `make generate` copies the built-in recognisers to
files/recognisers.yaml.
*/}}
{{- define "berth.members.variables" -}}
{{- $recognisers := dict }}
{{- range concat (.Files.Get "files/recognisers.yaml" | fromYamlArray) (.Values.recognisers | default list) }}
{{- $_ := set $recognisers .name . }}
{{- end }}
{{- $known := list "false" }}
{{- $members := list "false" }}
{{- range $recognisers }}
{{- if not .disabled }}
{{- $known = append $known (include "berth.members.selector" (.selector | default "")) }}
{{- $members = append $members (include "berth.members.recognised" .) }}
{{- end }}
{{- end -}}
- name: labels
  expression: object.metadata.?labels.orValue({})
- name: ofKnownOperator
  expression: {{ join " || " $known | quote }}
- name: recognised
  expression: {{ join " || " $members | quote }}
- name: controllers
  expression: object.metadata.?ownerReferences.orValue([]).filter(o, o.?controller.orValue(false))
- name: ofStatefulSet
  expression: variables.controllers.exists(o, o.kind == 'StatefulSet')
- name: ofJob
  expression: variables.controllers.exists(o, o.kind == 'Job' && o.apiVersion.startsWith('batch/'))
- name: runsToAnEnd
  expression: object.spec.?restartPolicy.orValue('Always') != 'Always'
- name: claims
  expression: object.spec.?volumes.orValue([]).filter(v, has(v.persistentVolumeClaim)).map(v, v.persistentVolumeClaim.claimName)
- name: isHook
  expression: >-
    size(variables.claims) == 0 &&
    (variables.ofJob || !variables.ofStatefulSet && object.metadata.?annotations[?'helm.sh/hook'].hasValue())
- name: ofOtherController
  expression: >-
    size(variables.claims) > 0 && !variables.ofKnownOperator &&
    (!variables.runsToAnEnd || object.spec.containers.exists(c, has(c.readinessProbe) || has(c.livenessProbe))) &&
    variables.controllers.exists(o, !o.apiVersion.matches('^(apps/|batch/)?[^/]*$'))
- name: ordinals
  expression: variables.claims.filter(c, c.matches('-.*-(0|[1-9][0-9]{0,17})$')).map(c, c.substring(c.lastIndexOf('-')))
- name: fillsNumberedClaim
  expression: >-
    (variables.ofJob || size(variables.controllers) == 0 && variables.runsToAnEnd) &&
    size(variables.ordinals) > 0 && variables.ordinals.all(o, o == variables.ordinals[0])
- name: member
  expression: >-
    variables.ofOtherController || variables.fillsNumberedClaim || !variables.isHook && (
    variables.labels[?'berth.dev/group'].orValue('') != '' ||
    (variables.ofKnownOperator ? variables.recognised : variables.ofStatefulSet))
{{- end }}

{{/* Whether one recogniser takes the pod for a member. */}}
{{- define "berth.members.recognised" -}}
{{- $inAGroup := list }}
{{- range .groups }}
{{- range .selectors | default (list "") }}
{{- $inAGroup = append $inAGroup (include "berth.members.selector" .) }}
{{- end }}
{{- end }}
{{- $isSet := "k, variables.labels[?k].orValue('') != ''" }}
{{- $conditions := list (include "berth.members.selector" (.selector | default "")) }}
{{- $conditions = append $conditions (printf "%s.all(%s)" (toJson (.groupLabels | default list)) $isSet) }}
{{- with .memberLabels }}
{{- $conditions = append $conditions (printf "%s.exists(%s)" (toJson .) $isSet) }}
{{- end }}
{{- $conditions = append $conditions (printf "(%s)" (join " || " ($inAGroup | default (list "false")))) }}
{{- printf "(%s)" (join " && " $conditions) }}
{{- end }}

{{/* Whether the pod matches a selector that is written as for kubectl. */}}
{{- define "berth.members.selector" -}}
{{- $conditions := list }}
{{- range regexFindAll `[^,(]+(\([^)]*\))?` (trim .) -1 }}
{{- $term := trim . }}
{{- $key := regexFind `[^!=<>\s]+` $term }}
{{- $rest := $term | trimPrefix "!" | trim | trimPrefix $key | trim }}
{{- $operator := regexFind `^(==|!=|=|<|>|in|notin)` $rest }}
{{- $values := regexFindAll `[^,()\s]+` (trimPrefix $operator $rest) -1 | default (list "") }}
{{- $value := printf "variables.labels[%q]" $key }}
{{- $condition := printf "%q in variables.labels" $key }}
{{- if has $operator (list "<" ">") }}
{{- $condition = printf "%s && %s.matches('^[0-9]+$') && int(%s) %s %s" $condition $value $value $operator (first $values) }}
{{- else if $operator }}
{{- $condition = printf "%s && %s in %s" $condition $value (toJson $values) }}
{{- end }}
{{- if or (hasPrefix "!" $term) (has $operator (list "!=" "notin")) }}
{{- $condition = printf "!(%s)" $condition }}
{{- end }}
{{- $conditions = append $conditions $condition }}
{{- end }}
{{- printf "(%s)" (join " && " ($conditions | default (list "true"))) }}
{{- end }}
