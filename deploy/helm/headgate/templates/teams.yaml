{{- range without .Values.teams.namespaces .Release.Namespace }}
{{- $it := dict "root" $ "component" "team" "name" (printf "%s-subscriber" $.Release.Name) "namespace" . }}
---
# For the team's members. It gives no access to the status subresource, which records who owns each username.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "headgate.metadata" $it | nindent 2 }}
rules:
  - apiGroups: [headgate.io]
    resources: [subscriptions]
    verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "headgate.metadata" $it | nindent 2 }}
spec:
  hard:
    count/subscriptions.headgate.io: {{ $.Values.teams.maxSubscriptions | int | quote }}
{{- end }}
