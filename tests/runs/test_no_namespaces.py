"""Where the embedded target cannot start, it says why and points to kind."""

import os
import subprocess
import sys

from gpu_conformance.sources import tools


def test_forbidden_user_namespaces(embedded_only, tmp_path):
    forbidding = [tools.control_plane() / "bwrap", "--unshare-user", "--disable-userns", "--dev-bind", "/", "/"]
    command = [sys.executable, "-m", "gpu_conformance", "up", "--target", "embedded", "--stack", "kubernetes"]
    env = os.environ | {"GPU_CONFORMANCE_STATE": str(tmp_path / "state")}

    result = subprocess.run([*forbidding, *command], env=env, capture_output=True, text=True, check=False)

    (line,) = result.stderr.splitlines()
    assert "needs user namespaces, which this machine forbids" in line
    assert "--target kind" in line
    assert result.returncode == 2
    assert not (tmp_path / "state").exists()
