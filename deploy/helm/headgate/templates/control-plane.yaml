{{- $name := printf "%s-control-plane" .Release.Name }}
{{- $it := dict "root" . "component" "control-plane" "name" $name -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "headgate.metadata" $it | nindent 2 }}
spec:
  replicas: {{ .Values.controlPlane.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "headgate.selector" $it | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "headgate.selector" $it | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "headgate.pod" $it | nindent 6 }}
      containers:
        - name: control-plane
          {{- include "headgate.container" . | nindent 10 }}
          args:
            - serve
            - --kubernetes
            - --namespace={{ .Release.Namespace }}
            {{- range .Values.teams.namespaces }}
            - --team-namespace={{ . }}
            {{- end }}
            - --revoked=/etc/headgate/revoked/revoked.txt
            - --bind=0.0.0.0:9645
            - --admin-bind=0.0.0.0:9640
            {{- if .Values.controlPlane.consoleSecret }}
            - --admin-token-file=/etc/headgate/console/token
            {{- end }}
            {{- include "headgate.certificateFlags" . | nindent 12 }}
          ports:
            - {name: xds, containerPort: 9645}
            - {name: admin, containerPort: 9640}
          # It opens no port until it has read every resource and hashed every password.
          startupProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 2
            failureThreshold: 300
          {{- include "headgate.probes" . | nindent 10 }}
          resources:
            {{- toYaml .Values.controlPlane.resources | nindent 12 }}
          volumeMounts:
            - {name: fleet, mountPath: /etc/headgate/fleet, readOnly: true}
            - {name: revoked, mountPath: /etc/headgate/revoked, readOnly: true}
            - {name: tmp, mountPath: /tmp} # for the console's generated token
            {{- if .Values.controlPlane.consoleSecret }}
            - {name: console, mountPath: /etc/headgate/console, readOnly: true}
            {{- end }}
      volumes:
        - name: fleet
          secret: {secretName: {{ $name }}, defaultMode: 288} # 0440
        - name: revoked
          configMap: {name: {{ .Release.Name }}-revoked}
        - name: tmp
          emptyDir: {}
        {{- with .Values.controlPlane.consoleSecret }}
        - name: console
          secret: {secretName: {{ . | quote }}, defaultMode: 288}
        {{- end }}
---
# Separate from the certificate's Secret, which cert-manager may own.
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "headgate.metadata" (merge (dict "name" (printf "%s-revoked" .Release.Name)) $it) | nindent 2 }}
data:
  revoked.txt: {{ join "\n" .Values.controlPlane.revoked | quote }}
---
# Headless, since each gateway keeps a control stream to every control plane.
apiVersion: v1
kind: Service
metadata:
  {{- include "headgate.metadata" $it | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "headgate.selector" $it | nindent 4 }}
  ports:
    - {name: xds, port: 9645}
    - {name: admin, port: 9640}
---
{{ include "headgate.budget" $it }}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "headgate.metadata" $it | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "headgate.selector" $it | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 9645}]
      from:
        - podSelector:
            matchLabels:
              {{- include "headgate.selector" (dict "root" . "component" "gateway") | nindent 14 }}
        {{- range .Values.networkPolicy.members }}
        - {{ toJson . }}
        {{- end }}
    {{- with .Values.networkPolicy.monitors }}
    - ports: [{port: 9640}]
      from: {{ toJson . }}
    {{- end }}
{{- end }}
