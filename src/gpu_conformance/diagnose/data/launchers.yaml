# What starts a job's processes: MPI, Ray, and PyTorch's rendezvous.

- id: ssh-no-name
  code: job-network
  match: ['Could not resolve hostname (?P<host>[\w.-]{1,253})']
  cause: the launcher cannot resolve {host}. A worker has no name until it runs
  next: Check the workers and their headless Service. For an MPIJob, set launcherCreationPolicy to WaitForWorkersReady.
  source: openssh/openssh-portable@V_9_2_P1/ssh.c
  cleared_by: connected

- id: ssh-no-server
  code: job-network
  match: ['ssh: connect to host (?P<host>\S{1,253}) port (?P<port>\d{1,5})']
  cause: nothing accepts ssh on port {port} of {host}
  next: Check that sshd runs in the workers on that port, and that no NetworkPolicy or sidecar blocks it.
  source: openssh/openssh-portable@V_9_2_P1/sshconnect.c
  cleared_by: connected

- id: ssh-refused
  code: job-network
  match: ['Permission denied \(publickey', 'Host key verification failed']
  cause: ssh to a worker fails on its keys
  next: Match sshAuthMountPath to the user's home. Set `StrictModes no` for sshd, and `StrictHostKeyChecking no` for ssh.
  source: openssh/openssh-portable@V_9_2_P1/sshconnect2.c

- id: mpi-slots
  code: job-resources
  match: ['There are not enough slots available']
  cause: mpirun is asked for more processes than its hosts have slots
  next: Make -np at most the workers times slotsPerWorker, and check that mpirun reads the hostfile.
  source: open-mpi/ompi@v4.1.8/orte/mca/rmaps/base/help-orte-rmaps-base.txt

- id: mpi-root
  code: job-environment
  match: ['has detected an attempt to run as root']
  cause: mpirun refuses to run as root
  next: Pass --allow-run-as-root, or run as another user.
  source: open-mpi/ompi@v4.1.8/orte/orted/orted_submit.c

- id: mpi-no-program
  code: job-environment
  match: ['was unable to find the specified executable', 'application as it could not access']
  cause: a worker does not have the program that mpirun starts
  next: Give its full path, use one image for all pods, and pass `-x PATH`.
  source: open-mpi/ompi@v4.1.8/orte/tools/orterun/help-orterun.txt

- id: mpi-interface
  code: job-network
  match: ['Open MPI failed to TCP connect to a peer']
  cause: Open MPI cannot reach a peer on the interface that it chose
  next: Pass `--mca btl_tcp_if_include eth0`, and check NetworkPolicies and security groups.
  source: open-mpi/ompi@v4.1.8/opal/mca/btl/tcp/help-mpi-btl-tcp.txt

- id: mpi-ptrace
  code: slow-path
  match: ['Read -1, expected \d{1,12}, errno = 1\b']
  cause: the container may not use Open MPI's single-copy shared memory
  next: Pass `--mca btl_vader_single_copy_mechanism none`, or add the capability SYS_PTRACE.
  source: open-mpi/ompi@v4.1.8/opal/mca/btl/vader/btl_vader_get.c
  severity: info
  vague: true

- id: mpi-killed
  code: job-environment
  match: ['exited on signal 9\b']
  cause: a rank was killed, usually for its pod's memory limit
  next: Look for OOMKilled in `kubectl describe pod` of that worker, and raise the limit.
  source: open-mpi/ompi@v4.1.8/orte/tools/orterun/help-orterun.txt

- id: mpi-daemon
  code: job-network
  match: ['ORTE was unable to reliably start', 'ORTE has lost communication with a remote daemon', 'ORTE does not know how to route', 'An ORTE daemon has unexpectedly failed']
  cause: mpirun cannot start or reach its daemon on a worker
  next: Check that the workers run, then `ssh WORKER orted --version` in the launcher. The workers must reach the launcher too.
  source: open-mpi/ompi@v4.1.8/orte/mca/errmgr/base/help-errmgr-base.txt
  vague: true

- id: ray-too-few-gpus
  code: job-resources
  match: ['The number of required \w{3}s exceeds the total', 'Cannot provide a placement group of']
  cause: the Ray cluster has fewer free GPUs than the placement group needs
  next: Run `ray status`. Add GPU workers and check that they have joined, or lower the tensor and pipeline parallel sizes.
  source: vllm-project/vllm@v0.9.1/vllm/executor/ray_utils.py

- id: ray-no-node-type
  code: job-resources
  match: ['No available node types can fulfill']
  cause: no Ray worker group has what one task, actor or bundle asks for
  next: Compare the request with `ray status`. Give a group those limits or rayStartParams, and raise its maxReplicas.
  source: ray-project/ray/python/ray/autoscaler/v2/event_logger.py

- id: ray-group-waits
  code: job-resources
  match: ['Waiting for creating a placement group']
  cause: Ray has not placed the placement group
  next: Run `ray status`, and compare its nodes' addresses and free GPUs with the group's bundles.
  source: vllm-project/vllm@v0.9.1/vllm/executor/ray_utils.py
  severity: warning
  vague: true

- id: ray-no-head
  code: job-network
  match: ['Failed to connect to GCS', 'Unable to connect to GCS', 'Could not find any running Ray instance']
  cause: the process cannot reach Ray's head
  next: Check that the head pod is Ready, that its Service resolves, and that port 6379 is open. Both need one Ray version.
  source: ray-project/ray/python/ray/_private/state.py ray-project/ray/python/ray/_private/utils.py ray-project/ray/python/ray/_private/services.py

- id: ray-versions
  code: job-environment
  match: ['The cluster was started with:']
  cause: the process has another version of Ray or Python than the cluster
  next: Use one image for the head, the workers and the client.
  source: ray-project/ray/python/ray/_private/utils.py

- id: ray-memory
  code: job-environment
  match: ['node running low on memory']
  cause: Ray killed a task, because its pod is near its memory limit
  next: Raise the worker group's memory, or run fewer tasks on each worker.
  source: ray-project/ray/doc/source/ray-core/scheduling/ray-oom-prevention.rst

- id: ray-shm
  code: slow-path
  match: ['/dev/shm because /dev/shm has only']
  cause: /dev/shm is too small, so Ray keeps its objects on disk
  next: 'Mount an emptyDir with `medium: Memory` on /dev/shm.'
  source: ray-project/ray/python/ray/_private/services.py
  severity: info
  vague: true

- id: rendezvous-port
  code: job-environment
  match: ['The server socket has failed to listen']
  cause: the rendezvous port is taken
  next: Choose another MASTER_PORT, and start one launcher on each node. With hostNetwork, jobs share the node's ports.
  source: pytorch/pytorch@v1.13.1/torch/csrc/distributed/c10d/socket.cpp

- id: rendezvous-unreachable
  code: job-network
  match: ['The client socket has timed out after', 'Timed out initializing process group']
  cause: not all ranks reach the rendezvous
  next: Check that every pod runs, that MASTER_ADDR resolves through a headless Service, and that WORLD_SIZE is right.
  source: pytorch/pytorch@v1.13.1/torch/csrc/distributed/c10d/socket.cpp pytorch/pytorch@v1.13.1/torch/distributed/distributed_c10d.py

- id: rendezvous-unset
  code: job-environment
  match: ['environment variable (?P<name>\w{1,20}) expected, but not set']
  cause: no launcher has set {name}
  next: Start the program with torchrun or a training operator.
  source: pytorch/pytorch@v1.13.1/torch/distributed/rendezvous.py
