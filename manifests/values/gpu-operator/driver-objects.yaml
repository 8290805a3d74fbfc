# NVIDIADriver objects, and not the ClusterPolicy, say which driver each node gets.
driver:
  nvidiaDriverCRD: {enabled: true}
