{{/*
What one of the programs would refuse at start, and values.schema.json cannot say. Each check has the limits of
the program's own, and test/chart holds the two together. Of a recogniser, its expressions, its patterns and how its
fields combine are left to the programs.
*/}}
{{- define "berth.checkValues" -}}
{{- include "berth.check.defaultPolicy" .Values.defaultPolicy }}
{{- include "berth.check.duration" (list "permitTimeout" .Values.permitTimeout "1s" "15m") }}
{{- include "berth.check.duration" (list "seatTimeout" .Values.seatTimeout "1s" "168h") }}
{{- include "berth.check.passingTaints" .Values.passingTaints }}
{{- include "berth.check.leaderElection" .Values.leaderElection }}
{{- include "berth.check.recognisers" . }}
{{- if .Values.controller.enabled }}
{{- include "berth.check.ports" .Values.controller }}
{{- include "berth.check.certificates" . }}
{{- end }}
{{- if .Values.agent.enabled }}
{{- include "berth.check.agent" .Values.agent }}
{{- end }}
{{- end }}

{{/* Takes a value's name, the value, and the remedy. */}}
{{- define "berth.refuse" -}}
{{- fail (printf "%s is %s; %s" (index . 0) (toJson (index . 1)) (index . 2)) }}
{{- end }}

{{/* Of a duration that the schema has let through. */}}
{{- define "berth.milliseconds" -}}
{{- $units := dict "ms" 1 "s" 1000 "m" 60000 "h" 3600000 }}
{{- $sum := 0.0 }}
{{- range regexFindAll "[0-9]+[a-z]+" . -1 }}
{{- $sum = addf $sum (mulf (regexFind "[0-9]+" .) (get $units (regexFind "[a-z]+" .))) }}
{{- end }}
{{- $sum }}
{{- end }}

{{/* Takes a value's name, the value, the least and the most. */}}
{{- define "berth.check.duration" -}}
{{- $given := include "berth.milliseconds" (index . 1) | float64 }}
{{- $least := include "berth.milliseconds" (index . 2) | float64 }}
{{- $most := include "berth.milliseconds" (index . 3) | float64 }}
{{- if or (lt $given $least) (gt $given $most) }}
{{- include "berth.refuse" (list (index . 0) (index . 1) (printf "use a duration from %s to %s" (index . 2) (index . 3))) }}
{{- end }}
{{- end }}

{{/* The patterns of a label's value, which is also the last part of a key, and of a key. */}}
{{- define "berth.pattern.name" }}[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?{{ end }}
{{- define "berth.pattern.key" -}}
([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?{{ include "berth.pattern.name" . }}
{{- end }}

{{/* Takes a value's name, and the keys that it has. */}}
{{- define "berth.check.labelKeys" -}}
{{- range index . 1 }}
{{- if not (regexMatch (printf "^%s$" (include "berth.pattern.key" .)) .) }}
{{- include "berth.refuse" (list (printf "a key in %s" (first $)) . "use the key of a label, such as example.com/room, with no spaces") }}
{{- end }}
{{- end }}
{{- end }}

{{/* Takes a value's name, and the selector. */}}
{{- define "berth.check.selector" -}}
{{- $key := include "berth.pattern.key" . }}
{{- $value := printf `\s*(%s)?\s*` (include "berth.pattern.name" .) }}
{{- $test := printf `\s*(==?|!=)%s|\s*[<>]\s*[0-9]+|\s+(in|notin)\s*\(%s(,%s)*\)` $value $value $value }}
{{- $term := printf `\s*(!\s*%s|%s(%s)?)\s*` $key $key $test }}
{{- if not (regexMatch (printf "^%s(,%s)*$" $term $term) (last .)) }}
{{- include "berth.refuse" (append . "use a label selector as for kubectl, such as app=db or role in (a,b)") }}
{{- end }}
{{- end }}

{{/* Takes a value's name, and the levels. */}}
{{- define "berth.check.levels" -}}
{{- $levels := last . }}
{{- include "berth.check.labelKeys" . }}
{{- if or (gt (len $levels) 8) (ne (len $levels) (len (uniq $levels))) }}
{{- include "berth.refuse" (append . "list up to 8 labels, each once") }}
{{- end }}
{{- if has "kubernetes.io/hostname" (initial $levels) }}
{{- include "berth.refuse" (append . "go from widest to narrowest, so that kubernetes.io/hostname comes last") }}
{{- end }}
{{- end }}

{{- define "berth.check.defaultPolicy" -}}
{{- with .levels }}{{ include "berth.check.levels" (list "defaultPolicy.levels" .) }}{{ end }}
{{- $usual := list "topology.kubernetes.io/region" "topology.kubernetes.io/zone" "topology.kubernetes.io/rack" "kubernetes.io/hostname" }}
{{- $levels := .levels | default $usual }}
{{- if and .survive (not (has .survive (append $levels "None"))) }}
{{- $remedy := printf "use one of %s or None, or list it in defaultPolicy.levels" (join ", " $levels) }}
{{- include "berth.refuse" (list "defaultPolicy.survive" .survive $remedy) }}
{{- end }}
{{- with .returnTimeout }}{{ include "berth.check.duration" (list "defaultPolicy.returnTimeout" . "0s" "168h") }}{{ end }}
{{- end }}

{{/* The pattern is the grammar of Go's path.Match. */}}
{{- define "berth.check.passingTaints" -}}
{{- $inClass := `([^-\]\\]|\\.)` }}
{{- $pattern := printf `^([^[\\]|\\.|\[\^?(%s(-%s)?)+\])+$` $inClass $inClass }}
{{- range $i, $taint := . }}
{{- if not (regexMatch $pattern $taint) }}
{{- include "berth.refuse" (list (printf "passingTaints[%d]" $i) $taint "use a taint's key, in which * may stand for any text") }}
{{- end }}
{{- end }}
{{- end }}

{{/* client-go waits for up to 1.2 times retryPeriod. */}}
{{- define "berth.check.leaderElection" -}}
{{- $lease := include "berth.milliseconds" .leaseDuration | float64 }}
{{- $renew := include "berth.milliseconds" .renewDeadline | float64 }}
{{- $retry := include "berth.milliseconds" .retryPeriod | float64 }}
{{- if le $lease $renew }}
{{- $remedy := printf "make it longer than leaderElection.renewDeadline, which is %s" .renewDeadline }}
{{- include "berth.refuse" (list "leaderElection.leaseDuration" .leaseDuration $remedy) }}
{{- end }}
{{- if or (eq $retry 0.0) (le $renew (mulf 1.2 $retry)) }}
{{- $remedy := printf "make it more than 0s, and less than five sixths of leaderElection.renewDeadline, which is %s" .renewDeadline }}
{{- include "berth.refuse" (list "leaderElection.retryPeriod" .retryPeriod $remedy) }}
{{- end }}
{{- end }}

{{- define "berth.check.ports" -}}
{{- $taken := dict "8081" "the controller's probes" "8443" "the controller's metrics" }}
{{- range $name, $server := pick . "webhooks" "api" }}
{{- $value := printf "controller.%s.port" $name }}
{{- $port := int $server.port | toString }}
{{- if and $server.enabled (hasKey $taken $port) }}
{{- include "berth.refuse" (list $value $server.port (printf "use another, since that is the port of %s" (get $taken $port))) }}
{{- else if $server.enabled }}
{{- $_ := set $taken $port (printf "controller.%s" $name) }}
{{- end }}
{{- end }}
{{- end }}

{{- define "berth.check.certificates" -}}
{{- if eq (include "berth.controller.issuer" .) "berth" }}
{{- include "berth.check.duration" (list "controller.certificates.lifetime" .Values.controller.certificates.lifetime "10s" "43800h") }}
{{- end }}
{{- end }}

{{- define "berth.check.recognisers" -}}
{{- $builtin := list }}
{{- range .Files.Get "files/recognisers.yaml" | fromYamlArray }}{{ $builtin = append $builtin .name }}{{ end }}
{{- $taken := list }}
{{- range $i, $recogniser := .Values.recognisers }}
{{- $at := printf "recognisers[%d]" $i }}
{{- $name := list (printf "%s.name" $at) .name }}
{{- if has .name $taken }}
{{- include "berth.refuse" (append $name "give each recogniser a name of its own") }}
{{- else if and .disabled (not (has .name $builtin)) }}
{{- include "berth.refuse" (append $name (printf "to disable a built-in recogniser, name one of %s" (join ", " $builtin))) }}
{{- else if not (regexMatch "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$" .name) }}
{{- include "berth.refuse" (append $name "use up to 63 lower-case letters, digits and dashes") }}
{{- else if not .disabled }}
{{- include "berth.check.recogniser" (list $at $recogniser) }}
{{- end }}
{{- $taken = append $taken .name }}
{{- end }}
{{- end }}

{{/* Takes a value's name, and the recogniser. */}}
{{- define "berth.check.recogniser" -}}
{{- $at := first . }}
{{- $r := last . }}
{{- range list "selector" "groupLabels" "groups" }}
{{- if not (get $r .) }}
{{- fail (printf "%s.%s is not set; a recogniser needs selector, groupLabels and groups, even to replace a built-in one" $at .) }}
{{- end }}
{{- end }}

{{- include "berth.check.selector" (list (printf "%s.selector" $at) $r.selector) }}
{{- with $r.primarySelector }}{{ include "berth.check.selector" (list (printf "%s.primarySelector" $at) .) }}{{ end }}
{{- with $r.claims }}{{ include "berth.check.selector" (list (printf "%s.claims.selector" $at) .selector) }}{{ end }}
{{- range $i, $group := $r.groups }}
{{- range $j, $selector := $group.selectors }}
{{- include "berth.check.selector" (list (printf "%s.groups[%d].selectors[%d]" $at $i $j) $selector) }}
{{- end }}
{{- end }}

{{- with $r.levels }}{{ include "berth.check.levels" (list (printf "%s.levels" $at) .) }}{{ end }}
{{- range $field, $keys := pick $r "groupLabels" "memberLabels" "bootstrapLabels" }}
{{- include "berth.check.labelKeys" (list (printf "%s.%s" $at $field) $keys) }}
{{- end }}
{{- range $field, $part := pick $r "shards" "copies" "scaleDown" "claims" }}
{{- $keys := pick $part "label" "ordinalLabel" "memberLabel" "poolLabel" | values | compact }}
{{- $keys = concat $keys ($part.unfilledAnnotations | default dict | keys) }}
{{- include "berth.check.labelKeys" (list (printf "%s.%s" $at $field) $keys) }}
{{- end }}

{{- with $r.moves }}
{{- with .except }}{{ include "berth.check.selector" (list (printf "%s.moves.except" $at) .) }}{{ end }}
{{- include "berth.check.labelKeys" (list (printf "%s.moves.annotations" $at) (.annotations | default dict | keys)) }}
{{- if and (or .except (eq .rebuild "Unsupported")) (not .why) }}
{{- fail (printf "%s.moves.why is not set; say what keeps an empty member from being refilled" $at) }}
{{- else if ne (eq .rebuild "Annotation") (not (empty .annotations)) }}
{{- fail (printf "%s.moves.annotations must be set if, and only if, rebuild is Annotation" $at) }}
{{- else if and .readyTooSoon .caughtUp }}
{{- fail (printf "%s.moves.readyTooSoon is only for a database without caughtUp" $at) }}
{{- else if and (or .busy .switchover) (not $r.size) }}
{{- fail (printf "%s.size is not set; moves.busy and moves.switchover need the operator's resource" $at) }}
{{- end }}
{{- end }}

{{- with $r.size }}
{{- if not (regexMatch `^[a-z][a-z0-9-]*\.v\d[a-z0-9]*\.[a-z0-9][a-z0-9.-]*$` .resource) }}
{{- $remedy := "use plural.version.group, such as clusters.v1.postgresql.cnpg.io" }}
{{- include "berth.refuse" (list (printf "%s.size.resource" $at) .resource $remedy) }}
{{- end }}
{{- end }}
{{- end }}
