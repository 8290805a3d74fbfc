"""One container's program under bubblewrap."""

import contextlib
import ctypes
import json
import os
import socket
from pathlib import Path
from subprocess import DEVNULL, Popen

from gpu_conformance.commands import GO_TUNING
from gpu_conformance.fakenode import driver
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.targets.embedded.podinputs import PodInputs, expand
from gpu_conformance.targets.embedded.rootfs import Runnable, resolved

_HOST = {
    "": (),
    "libraries": ("/lib", "/lib64", "/usr/lib", "/usr/lib64"),
    "shell": ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache"),
}
"""The host paths that an image assembled from programs gets, read-only, by its `needs`."""
_PIDFD_GETFD = 438
PAUSE = ["--ro-bind", "/", "/", "--cap-drop", "ALL", "--", "sleep", "infinity"]
"""The options of a sandbox that only holds a PID namespace open."""


def arguments(container: Obj, image: Runnable, inputs: PodInputs, hostname: str, tools: list[str]) -> list[str]:
    env = {"HOME": "/tmp", "HOSTNAME": hostname, "PATH": os.defpath, **GO_TUNING}
    env |= dict(variable.partition("=")[::2] for variable in image.config.get("Env") or ())
    env |= inputs.environment(container)
    options = ["--overlay-src", image.root, "--tmp-overlay", "/"] if image.root else []
    options += ["--unshare-ipc", "--unshare-uts", "--hostname", hostname]
    options += ["--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--clearenv"]
    for path in map(Path, _HOST[image.needs]):
        options += ["--symlink", str(path.readlink())] if path.is_symlink() else ["--ro-bind-try", str(path)]
        options.append(str(path))
    is_node_agent = objects.dig(container, "securityContext", "privileged")
    if image.needs == "shell":
        # An agent has scripts in these folders, from its image or from a ConfigMap.
        for folder in {Path(name).resolve() for name in ("/bin", "/usr/bin") if is_node_agent}:
            for layer in filter(Path.is_dir, [folder, Path(f"{image.root}{folder}")]):
                options += ["--overlay-src", str(layer)]
            options += ["--tmp-overlay", str(folder)]
        # Some scripts say `#!/bin/sh` and mean bash.
        options += ["--ro-bind", "/bin/bash", str(Path("/bin/sh").resolve())]
        for prefix in tools:
            options += ["--ro-bind", prefix, prefix]
            env["PATH"] = f"{prefix}/bin:{env['PATH']}"
    for mount in sorted(container.get("volumeMounts", ()), key=lambda mount: len(mount["mountPath"])):
        source = inputs.volume(mount["name"]) / mount.get("subPath", "")
        if not source.exists():
            source.mkdir(parents=True)
        place = mount["mountPath"]
        if image.root:  # bubblewrap would follow an absolute link, such as /var/run, outside the new root
            place = f"/{resolved(Path(image.root), place).relative_to(image.root)}"
        options += ["--ro-bind" if mount.get("readOnly") else "--bind", str(source), place]
        for file in driver.device_files(source) if source in driver.folders(inputs.node_root) else ():
            options += ["--dev-bind", os.devnull, f"{place}/{file.relative_to(source)}"]
    for place in driver.KERNEL_FOLDERS if is_node_agent else ():
        options += ["--ro-bind-try", f"{inputs.node_root}{driver.ROOT}{place}", place]
    for name, value in env.items():
        options += ["--setenv", name, value]
    options += ["--chdir", container.get("workingDir") or str(image.config.get("WorkingDir") or "/")]
    command, args = ([expand(word, env) for word in container.get(key, ())] for key in ("command", "args"))
    default = [*(image.config.get("Entrypoint") or ()), *(args or image.config.get("Cmd") or ())]
    return [*options, "--", *([*command, *args] if command else default)]


class Sandbox:
    def __init__(self, bwrap: Path, options: list[str], log: Path, beside: "Sandbox | None" = None) -> None:
        """The program is alone in a PID namespace, unless it is to run `beside` another."""
        reader, writer = os.pipe()
        shared = [os.open(f"/proc/{beside._program}/ns/pid", os.O_RDONLY)] if beside else []
        processes = ["--pidns", str(shared[0])] if beside else ["--unshare-pid", "--as-pid-1"]
        with log.open("wb") as out, os.fdopen(reader) as info:
            try:
                command = [str(bwrap), "--info-fd", str(writer), *processes, *options]
                self._process = Popen(command, stdin=DEVNULL, stdout=out, stderr=out, pass_fds=[writer, *shared])
            finally:
                for descriptor in (writer, *shared):
                    os.close(descriptor)
            self._program: int = json.loads(info.read() or "{}").get("child-pid", self._process.pid)

    @property
    def exit_code(self) -> int | None:
        code = self._process.poll()
        return 128 - code if code and code < 0 else code

    def signal(self, number: int) -> None:
        if self.exit_code is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._program, number)

    def disconnect(self, peer: tuple[str, int]) -> None:
        """Shuts the program's connections to that address, through copies of its descriptors."""
        libc, process = ctypes.CDLL(None), os.pidfd_open(self._program)
        for entry in Path(f"/proc/{self._program}/fd").iterdir():
            with contextlib.suppress(OSError, ValueError):  # it was closed meanwhile, or only listens
                if entry.is_socket():
                    with socket.socket(fileno=libc.syscall(_PIDFD_GETFD, process, int(entry.name), 0)) as copy:
                        if copy.getpeername() == peer:
                            copy.shutdown(socket.SHUT_RDWR)
        os.close(process)
