# What stops a job's own program: CUDA, and the dynamic loader.

- id: no-kernel-image
  code: job-environment
  match: ['no kernel image is available', 'is not compatible with the current PyTorch']
  cause: the program was not built for this GPU's architecture
  next: Use a build for the compute capability that `nvidia-smi --query-gpu=compute_cap --format=csv` shows.
  source: vllm-project/vllm#18835 pytorch/pytorch@v1.13.1/torch/cuda/__init__.py

- id: gpu-memory
  code: job-environment
  match: ['CUDA out of memory', 'Failed to CUDA calloc', 'No available memory for the cache blocks']
  cause: the GPU has too little free memory for the program
  next: Run `nvidia-smi` for other processes on it. Lower the batch or the model's size, or raise the pod's share.
  source: pytorch/pytorch@v1.13.1/c10/cuda/CUDACachingAllocator.cpp NVIDIA/nccl@v2.21.5-1/src/include/alloc.h vllm-project/vllm@v0.9.1/vllm/worker/worker.py

- id: no-gpu-in-container
  code: job-environment
  match: ['No CUDA GPUs are available']
  cause: the container sees no GPU
  next: Run `nvidia-smi` in it. Check its limit nvidia.com/gpu, its runtime class and CUDA_VISIBLE_DEVICES.
  source: pytorch/pytorch@v1.13.1/c10/cuda/CUDAFunctions.cpp

- id: no-driver-in-image
  code: runtime-not-configured
  match: ['The NVIDIA Driver was not detected']
  cause: the container did not get the driver's files, so it did not run under the nvidia runtime
  next: Request nvidia.com/gpu, and set runtimeClassName to nvidia if that is not the node's default.
  source: vanvalenlab/kiosk-console#90

- id: gpu-index
  code: job-environment
  match: ['invalid device ordinal']
  cause: the program selects a GPU index that the container does not have
  next: Start no more processes than the pod has GPUs, and select by LOCAL_RANK. A pod's GPUs count from 0.
  source: pytorch/pytorch@v1.13.1/torch/testing/_internal/distributed/nn/api/remote_module_test.py

- id: cpu-build
  code: job-environment
  match: ['not compiled with CUDA']
  cause: the image has a build of PyTorch without CUDA
  next: Install a CUDA build for the node's architecture.
  source: pytorch/pytorch@v1.13.1/torch/cuda/__init__.py

- id: cuda-after-fork
  code: job-environment
  match: ['Cannot re-initialize CUDA in forked']
  cause: the program forks after it has used CUDA
  next: Start its processes with the method `spawn`.
  source: pytorch/pytorch@v1.13.1/torch/cuda/__init__.py

- id: cuda-unknown
  code: job-environment
  match: ['CUDA unknown error']
  cause: CUDA cannot start, often because nvidia_uvm is not loaded or its device is not in the container
  next: Run `ls /dev/nvidia-uvm` in the pod. On the node, run `nvidia-modprobe -u -c=0` and read `dmesg`.
  source: pytorch/pytorch@v1.13.1/c10/cuda/CUDAFunctions.cpp

- id: bad-kernel
  code: job-environment
  match: ['illegal memory access', 'device-side assert triggered']
  cause: a GPU kernel of the program failed, which is usually the program's fault
  next: Run with CUDA_LAUNCH_BLOCKING=1. If it follows one GPU, look for Xid lines in that node's `dmesg`.
  source: pytorch/pytorch@v1.13.1/test/test_cuda.py

- id: loader-shm
  code: job-environment
  match: ['out of shared memory', 'insufficient shared memory']
  cause: /dev/shm is too small for the data loader. A pod gets 64 MiB by default
  next: 'Mount an emptyDir with `medium: Memory` on /dev/shm.'
  source: pytorch/pytorch@v1.13.1/torch/csrc/DataLoader.cpp

- id: old-library
  code: job-environment
  match: ['version .(?P<version>[A-Z]{3,12}_[\d.]{1,12}). not found \(required by']
  cause: a program needs {version}, and the library that is loaded is older
  next: Use a newer base image, or build the program on the image that runs it.
  source: bminor/glibc@glibc-2.36/elf/dl-version.c

- id: wrong-library
  code: job-environment
  match: ['undefined symbol: (?P<symbol>\w{1,80})']
  cause: a library that is loaded lacks {symbol}, so it is not the version that the program was built with
  next: Run `ldd` on the file in the message. Remove the other copy from LD_LIBRARY_PATH, or install matching versions.
  source: bminor/glibc@glibc-2.36/elf/dl-lookup.c

- id: no-library
  code: job-environment
  match: ['error while loading shared libraries: (?P<library>[\w.+-]{1,80})', 'Error: (?P<library>lib[\w.+-]{1,80}): cannot open shared object file']
  cause: the dynamic loader does not find {library}
  next: Install that version in the image, or add its folder to LD_LIBRARY_PATH. mpirun passes that on only with `-x`.
  source: bminor/glibc@glibc-2.36/elf/dl-load.c bminor/glibc@glibc-2.36/elf/dl-error-skeleton.c
