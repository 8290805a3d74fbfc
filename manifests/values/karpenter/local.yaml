# The adapter writes the ConfigMap.
extraVolumes: [{name: types, configMap: {name: instance-types}}]
controller:
  env: [{name: INSTANCE_TYPES_FILE_PATH, value: /etc/kwok/types.json}]
  extraVolumeMounts: [{name: types, mountPath: /etc/kwok}]
settings:
  # The chart's template reads these two, and its values lack them.
  featureGates: {staticCapacity: false, capacityBuffer: false}
