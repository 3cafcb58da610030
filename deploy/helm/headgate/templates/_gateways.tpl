{{- define "headgate.gateways" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "headgate.metadata" . | nindent 2 }}
spec:
  replicas: {{ .settings.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "headgate.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "headgate.selector" . | nindent 8 }}
    spec:
      {{- with .settings.serviceAccountName }}
      serviceAccountName: {{ . | quote }}
      {{- end }}
      automountServiceAccountToken: false
      # The preStop hook's sleep, the drain, and time for Envoy to exit.
      terminationGracePeriodSeconds: {{ add 5 .settings.drainSeconds 5 }}
      {{- with .zone }}
      nodeSelector: {topology.kubernetes.io/zone: {{ . | quote }}}
      {{- end }}
      {{- include "headgate.pod" . | nindent 6 }}
      initContainers:
        - name: bootstrap
          {{- include "headgate.container" .root | nindent 10 }}
          command: [/bin/sh, -c, 'exec headgate bootstrap "$@" >/tmp/envoy.yaml', bootstrap]
          args:
            - --control-plane={{ .root.Release.Name }}-control-plane.{{ .root.Release.Namespace }}.svc:9645
            - --admin-bind=0.0.0.0:9644
            - --ports={{ max 64 (add1 (len .ports)) }}
            - --workers={{ .settings.workers }}
            {{- with .zone }}
            - --zone={{ . }}
            {{- end }}
            {{- include "headgate.certificateFlags" . | nindent 12 }}
          {{- include "headgate.gatewayNeeds" . | nindent 10 }}
      containers:
        - name: gateway
          {{- include "headgate.container" .root | nindent 10 }}
          args:
            - run
            - --bootstrap=/tmp/envoy.yaml
            - --workers={{ .settings.workers }}
            - --drain-timeout={{ .settings.drainSeconds }}s
          ports:
            - {name: admin, containerPort: 9644}
          startupProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 1
            failureThreshold: 60
          {{- include "headgate.probes" . | nindent 10 }}
          lifecycle:
            # Lets Services stop sending new connections before the drain closes the existing ones.
            preStop: {sleep: {seconds: 5}}
          {{- include "headgate.gatewayNeeds" . | nindent 10 }}
      volumes:
        - name: fleet
          {{- if .settings.certificateVolume }}
          {{- toYaml .settings.certificateVolume | nindent 10 }}
          {{- else }}
          secret: {secretName: {{ .secret | default .name }}, defaultMode: 288} # 0440
          {{- end }}
        - name: tmp
          emptyDir: {}
{{- end }}

{{- define "headgate.gatewayNeeds" -}}
resources:
  {{- toYaml .settings.resources | nindent 2 }}
volumeMounts:
  - {name: fleet, mountPath: /etc/headgate/fleet, readOnly: true}
  - {name: tmp, mountPath: /tmp}
{{- end }}

{{- define "headgate.gatewayService" -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "headgate.metadata" . | nindent 2 }}
  annotations: {{ toJson .settings.serviceAnnotations }}
spec:
  type: {{ .settings.serviceType }}
  {{- if ne .settings.serviceType "ClusterIP" }}
  # Limits and allowFrom need the client's own address.
  externalTrafficPolicy: Local
  {{- end }}
  selector:
    {{- include "headgate.selector" . | nindent 4 }}
  ports:
    {{- range .ports }}
    - {name: kafka-{{ . }}, port: {{ . }}}
    {{- end }}
{{- end }}

{{- define "headgate.gatewayPolicy" -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "headgate.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "headgate.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        {{- range .ports }}
        - port: {{ . }}
        {{- end }}
    - ports: [{port: 9643}]
      from:
        - podSelector:
            matchLabels:
              {{- include "headgate.selector" . | nindent 14 }}
    {{- with .root.Values.networkPolicy.monitors }}
    - ports: [{port: 9644}]
      from: {{ toJson . }}
    {{- end }}
{{- end }}
