resources: [shared.yaml, research.yaml, product.yaml]
