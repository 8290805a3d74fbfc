nodes: 1
priority: training
claim: datasets
