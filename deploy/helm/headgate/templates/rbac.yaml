{{- $name := printf "%s-control-plane" .Release.Name }}
{{- $kinds := list }}
{{- range $path, $_ := .Files.Glob "crds/*.yaml" }}
  {{- $kinds = append $kinds (base $path | trimSuffix ".yaml") }}
{{- end -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "headgate.metadata" (dict "root" . "component" "control-plane" "name" $name) | nindent 2 }}
{{- range prepend .Values.teams.namespaces .Release.Namespace | uniq }}
{{- $it := dict "root" $ "component" "control-plane" "name" $name "namespace" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "headgate.metadata" $it | nindent 2 }}
rules:
  - apiGroups: [headgate.io]
    resources: {{ toJson $kinds }}
    verbs: [list, watch]
  - apiGroups: [headgate.io]
    resources:
      {{- range $kinds }}
      - {{ . }}/status
      {{- end }}
    verbs: [update]
  - apiGroups: [""]
    resources: [secrets]
    {{- if ne . $.Release.Namespace }}
    resourceNames: [headgate-passwords]
    {{- end }}
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "headgate.metadata" $it | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
