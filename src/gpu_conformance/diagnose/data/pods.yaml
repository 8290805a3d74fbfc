# Pods that cannot be created or started.

- id: security-policy
  code: pods-forbidden
  match: ['PodSecurityPolicy: unable to admit', 'unable to validate against any (?:pod security policy|security context constraint)', 'violates PodSecurity ']
  cause: a security policy forbids the pods, so their controller cannot create any
  next: Allow privileged pods for the service account, or label the namespace pod-security.kubernetes.io/enforce=privileged.
  source: kubernetes/kubernetes/staging/src/k8s.io/pod-security-admission/admission/admission.go
  cleared_by: created

- id: critical-priority
  code: pods-forbidden
  match: ['insufficient quota to match these scopes']
  cause: pods of a system priority class need a ResourceQuota for it in their namespace, as on GKE
  next: Create a ResourceQuota whose scopeSelector names system-node-critical and system-cluster-critical.
  source: &quota kubernetes/kubernetes/staging/src/k8s.io/apiserver/pkg/admission/plugin/resourcequota/controller.go
  cleared_by: created

- id: resource-quota
  code: pods-forbidden
  match: ['exceeded quota: (?P<name>[\w.-]{1,253})', 'failed quota: (?P<name>[\w.-]{1,253})']
  cause: the ResourceQuota {name} does not allow the pod
  next: Compare the pod's requests and limits with `kubectl describe resourcequota`.
  source: *quota
  cleared_by: created

- id: webhook-down
  code: webhook-no-endpoints
  match: ['failed calling webhook \\{0,3}"(?P<name>[\w.-]{1,253})']
  cause: the API server gets no valid response from the webhook {name}
  next: Check its pods, its certificate, and the route from the control plane. If its owner is gone, delete its configuration.
  source: &dispatcher kubernetes/kubernetes/staging/src/k8s.io/apiserver/pkg/admission/plugin/webhook/validating/dispatcher.go
  cleared_by: created

- id: denied
  code: pods-forbidden
  match: ['admission webhook \\{0,3}"(?P<name>[\w.-]{1,253})\\{0,3}" denied', 'ValidatingAdmissionPolicy .(?P<name>[\w.-]{1,253}). with binding']
  cause: '{name} denies the request'
  next: Change the object as the message asks, or exempt its namespace.
  source: *dispatcher
  cleared_by: created
  vague: true

- id: pull-denied
  code: pod-broken
  match: ['ailed to pull image .{1,900}?(?:401 Unauthorized|403 Forbidden|pull access denied|no basic auth|unauthorized)']
  cause: the registry refuses the node's pull
  next: Check the image's name, and the pod's imagePullSecrets.
  source: &images kubernetes/kubernetes/pkg/kubelet/images/image_manager.go
  cleared_by: started

- id: pull-missing
  code: pod-broken
  match: ['ailed to pull image .{1,900}?(?:not found|manifest unknown|no match for platform)']
  cause: the registry does not have that image for the node's architecture
  next: Correct the image's name or tag, or copy it to the mirror.
  source: *images
  cleared_by: started

- id: pull-unreachable
  code: pod-broken
  match: ['ailed to pull image .{1,900}?(?:dial tcp|x509|timeout|deadline exceeded|429 Too Many)']
  cause: the node cannot reach the registry, or does not trust it
  next: Check DNS, the proxy and the certificates of the node's container runtime, or use a mirror.
  source: *images
  cleared_by: started

- id: no-pod-network
  code: pod-broken
  match: ['failed to setup network for sandbox']
  cause: the node's network plugin gives the pod no network
  next: Read the log of the node's CNI pod. If it began with the toolkit, check the CNI paths in the runtime's configuration.
  source: kubernetes/kubernetes/pkg/kubelet/kuberuntime/kuberuntime_manager.go
  cleared_by: started

- id: host-path
  code: pod-broken
  match: ['hostPath type check failed: (?P<path>\S{1,200}) is not a']
  cause: the pod mounts {path} from the node, which has no such file or folder
  next: Correct the path in the Helm values. A driver pod on RHEL needs the node's subscription files.
  source: kubernetes/kubernetes/pkg/volume/hostpath/host_path.go
  cleared_by: started
