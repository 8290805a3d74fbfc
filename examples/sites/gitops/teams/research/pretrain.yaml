nodes: 2
