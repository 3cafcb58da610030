{{- range $group, $own := .Values.groups }}
{{- $settings := mergeOverwrite (deepCopy $.Values.groupDefaults) $own }}
{{- $ports := include "headgate.ports" $settings | required (printf "groups.%s.ports must list the ports that its listeners bind" $group) | splitList " " }}
{{- $whole := dict "root" $ "component" "gateway" "group" $group "name" (printf "%s-gateway-%s" $.Release.Name $group) "settings" $settings "ports" $ports }}
---
{{ include "headgate.gatewayService" $whole }}
---
{{ include "headgate.budget" $whole }}
{{- if $.Values.networkPolicy.enabled }}
---
{{ include "headgate.gatewayPolicy" $whole }}
{{- end }}
{{- range $zone := $settings.zones }}
{{- $zonal := merge (dict "zone" $zone "name" (printf "%s-%s" $whole.name (regexReplaceAll "[._]" (lower $zone) "-")) "secret" $whole.name) $whole }}
---
{{ include "headgate.gateways" $zonal }}
---
{{ include "headgate.gatewayService" $zonal }}
{{- else }}
---
{{ include "headgate.gateways" $whole }}
{{- end }}
{{- end }}
