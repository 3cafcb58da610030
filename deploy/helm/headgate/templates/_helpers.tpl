{{/* The labels that select the pods of a component, and of a group and a zone if they are given. */}}
{{- define "headgate.selector" -}}
app.kubernetes.io/name: headgate
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .component }}
{{- with .group }}
headgate.io/group: {{ . | quote }}
{{- end }}
{{- with .zone }}
headgate.io/zone: {{ . | quote }}
{{- end }}
{{- end }}

{{- define "headgate.metadata" -}}
name: {{ .name }}
namespace: {{ .namespace | default .root.Release.Namespace | quote }}
labels:
  {{- include "headgate.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .root.Release.Service }}
{{- end }}

{{/* The settings that every pod has. They meet the restricted level of the Pod Security Standards. */}}
{{- define "headgate.pod" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  {{- /* OpenShift fills these in from the namespace's own range, and rejects any others. */}}
  {{- if not (or .root.Values.openshift (.root.Capabilities.APIVersions.Has "security.openshift.io/v1")) }}
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  {{- end }}
  seccompProfile: {type: RuntimeDefault}
  {{- $lowest := 1024 }}
  {{- range .ports }}{{ $lowest = min $lowest . }}{{ end }}
  {{- if lt $lowest 1024 }}
  sysctls: [{name: net.ipv4.ip_unprivileged_port_start, value: {{ quote $lowest }}}]
  {{- end }}
{{- with .root.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
topologySpreadConstraints:
  {{- range list "topology.kubernetes.io/zone" "kubernetes.io/hostname" }}
  - topologyKey: {{ . }}
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    matchLabelKeys: [pod-template-hash]
    labelSelector:
      matchLabels:
        {{- include "headgate.selector" $ | nindent 8 }}
  {{- end }}
{{- end }}

{{- define "headgate.container" -}}
{{- $repository := required "set image.repository to where you pushed the image" .Values.image.repository -}}
image: {{ printf "%s:%s" $repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "headgate.certificateFlags" -}}
- --cert=/etc/headgate/fleet/tls.crt
- --key=/etc/headgate/fleet/tls.key
- --ca=/etc/headgate/fleet/ca.crt
{{- end }}

{{- define "headgate.probes" -}}
readinessProbe:
  httpGet: {path: /readyz, port: admin}
  periodSeconds: 2
  timeoutSeconds: 2
livenessProbe:
  httpGet: {path: /healthz, port: admin}
  periodSeconds: 10
  timeoutSeconds: 5
{{- end }}

{{- define "headgate.budget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "headgate.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "headgate.selector" . | nindent 6 }}
{{- end }}

{{/* A group's ports, with ranges expanded, separated by spaces. */}}
{{- define "headgate.ports" -}}
{{- $ports := list }}
{{- range .ports }}
  {{- $ends := splitList "-" (toString .) }}
  {{- if gt (atoi (first $ends)) (atoi (last $ends)) }}
    {{- fail (printf "the range of ports %s runs backwards" .) }}
  {{- end }}
  {{- $ports = concat $ports (untilStep (atoi (first $ends)) (int (add1 (atoi (last $ends)))) 1) }}
{{- end }}
{{- if or (has 9643 $ports) (has 9644 $ports) }}
  {{- fail "ports 9643 and 9644 are the gateways' own, and must not be exposed" }}
{{- end }}
{{- join " " (uniq $ports) }}
{{- end }}
