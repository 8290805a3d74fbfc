# The fake GPU agent of the kind target: a device plugin, and the other parts that a GPU node plays.
apiVersion: v1
kind: ServiceAccount
metadata: {name: fake-gpu, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: fake-gpu}
rules:
  - apiGroups: [""]
    resources: [nodes, nodes/status, pods]
    verbs: [get, list, watch, patch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceslices, resourceclaims]
    verbs: [get, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: fake-gpu}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fake-gpu}
subjects:
  - {kind: ServiceAccount, name: fake-gpu, namespace: kube-system}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: fake-gpu, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: fake-gpu}
  template:
    metadata:
      labels: {app: fake-gpu}
    spec:
      serviceAccountName: fake-gpu
      priorityClassName: system-node-critical
      tolerations:
        - operator: Exists
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: gpu-conformance.io/pool, operator: Exists}
      containers:
        - name: agent
          image: gpu-conformance.invalid/fake-gpu:1
          imagePullPolicy: Never
          command: [python3, -m, gpu_conformance.fakenode.agent, $(NODE)]
          env:
            - name: NODE
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          volumeMounts:
            - {name: plugins, mountPath: /var/lib/kubelet/device-plugins}
            - {name: registry, mountPath: /var/lib/kubelet/plugins_registry}
            - {name: validations, mountPath: /run/nvidia/validations}
            - {name: driver, mountPath: /run/nvidia/driver}
            - {name: features, mountPath: /etc/kubernetes/node-feature-discovery/features.d}
            - {name: pod-resources, mountPath: /var/lib/kubelet/pod-resources}
      volumes:
        - name: pod-resources
          hostPath: {path: /var/lib/kubelet/pod-resources, type: DirectoryOrCreate}
        - name: plugins
          hostPath: {path: /var/lib/kubelet/device-plugins}
        - name: registry
          hostPath: {path: /var/lib/kubelet/plugins_registry, type: DirectoryOrCreate}
        - name: validations
          hostPath: {path: /run/nvidia/validations, type: DirectoryOrCreate}
        - name: driver
          hostPath: {path: /run/nvidia/driver, type: DirectoryOrCreate}
        - name: features
          hostPath: {path: /etc/kubernetes/node-feature-discovery/features.d, type: DirectoryOrCreate}
