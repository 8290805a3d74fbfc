# The configurations between which the checks move a node, with the label nvidia.com/device-plugin.config.
apiVersion: v1
kind: ConfigMap
metadata: {name: conformance-configurations}
data:
  whole: "version: v1"
{{- range $replicas := untilStep 2 65 1 }}
{{- range $name, $renames := dict "time-sliced" false "time-sliced-renamed" true }}
  {{ $name }}-{{ $replicas }}: |
    version: v1
    sharing:
      timeSlicing:
        renameByDefault: {{ $renames }}
        resources: [{name: nvidia.com/gpu, replicas: {{ $replicas }}}]
{{- end }}
{{- end }}
