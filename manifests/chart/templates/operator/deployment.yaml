{{- include "berth.completeValues" . -}}
{{- $operator := .Values.operator }}
{{- if $operator.enabled -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "berth.operator.metadata" . | nindent 2 }}
spec:
  replicas: {{ $operator.replicas }}
  selector:
    matchLabels:
      {{- include "berth.operator.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "berth.operator.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "berth.podSpec" (set (pick . "Values") "component" "operator") | nindent 6 }}
      containers:
        - name: operator
          image: {{ include "berth.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/berth-operator]
          args:
            - --namespace={{ .Release.Namespace }}
            {{- with $operator.catalogNamespace }}
            - --catalog-namespace={{ . }}
            {{- end }}
            - {{ printf "--supervisor-image=%s" (include "berth.image" .) | quote }}
            {{- $derived := printf "%s-postgres:%s" .Values.image.repository (toString (.Values.image.tag | default .Chart.AppVersion)) }}
            - {{ printf "--postgres-image=%s" ($operator.postgresImage | default $derived) | quote }}
            {{- if .Values.databasePriorityClass.create }}
            - --postgres-priority-class={{ .Values.databasePriorityClass.name }}
            {{- end }}
            {{- if and .Values.controller.enabled .Values.controller.moves.enabled }}
            - --moves-enabled
            {{- end }}
            - --leader-elect-lease-duration={{ .Values.leaderElection.leaseDuration }}
            - --leader-elect-renew-deadline={{ .Values.leaderElection.renewDeadline }}
            - --leader-elect-retry-period={{ .Values.leaderElection.retryPeriod }}
            - --health-probe-bind-address=:8081
            - --metrics-bind-address=:8443
            {{- range $operator.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: health, containerPort: 8081}
            - {name: metrics, containerPort: 8443}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
            timeoutSeconds: 5
          {{- with $operator.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
{{- end }}
