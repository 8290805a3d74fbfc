# Every operand has resource requests, as a namespace with a ResourceQuota requires, and one more toleration.
validator: &resources
  resources:
    requests: {memory: 2Mi}
driver: *resources
toolkit: *resources
devicePlugin: *resources
gfd: *resources
dcgmExporter: *resources
daemonsets:
  tolerations:
    - {key: example.com/reserved, operator: Exists}
