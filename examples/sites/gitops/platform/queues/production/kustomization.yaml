resources: [../base]
patches:
  - target: {kind: ClusterQueue, name: product}
    patch: |-
      - {op: add, path: /spec/resourceGroups/0/flavors/0/resources/0/borrowingLimit, value: 8}
