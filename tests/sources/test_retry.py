"""Each kind of download is tried again after a hiccup, and only then."""

import functools
import http.server
import json
import os
import socket
import struct
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from gpu_conformance.commands import CommandFailed
from gpu_conformance.errors import Unavailable
from gpu_conformance.model.limits import Limits
from gpu_conformance.sources import gomodule, node_image, processor, retry, tools
from gpu_conformance.sources.published import GoModule
from gpu_conformance.sources.registry import pull_chart, pull_image
from gpu_conformance.targets.kind import docker

LIMITS = Limits(retry=0.001)
BUSY = "received unexpected HTTP status: 503 Service Unavailable"
HICCUPS = [
    BUSY,
    "GET https://r.test/v2/: unexpected status code 520",
    "toomanyrequests: You have reached your pull rate limit",
    "stream error: stream ID 7; INTERNAL_ERROR; received from peer",
    "http2: server sent GOAWAY and closed the connection",
    "read tcp 10.0.0.2:5000->10.0.0.1:443: read: connection reset by peer",
    "read tcp 10.0.0.2:5000->10.0.0.1:443: i/o timeout",
    "net/http: TLS handshake timeout",
    "context deadline exceeded (Client.Timeout or context cancellation while reading body)",
    "reading https://p.test/m/@v/v1.0.0.zip: 502 Bad Gateway\n\tserver response: try later",
]
TIME_OUTS = [
    "no result within 30 s",
    "dial tcp 10.0.0.1:443: i/o timeout",
    "lookup r.test on 10.0.0.1:53: read udp 10.0.0.2:5000->10.0.0.1:53: i/o timeout",
    'Get "https://r.test/v2/": context deadline exceeded',
    "request canceled while waiting for connection (Client.Timeout exceeded while awaiting headers)",
    "tcp connect error Caused by: Connection timed out (os error 110)",
]
FINAL = [
    "unexpected status code 401 Unauthorized",
    "index.yaml : 403 Forbidden: this service is unavailable in your country",
    "retrying after unexpected EOF\nGET https://r.test/v2/a/manifests/1: MANIFEST_UNKNOWN",
    "reading https://p.test/m/@v/v1.0.0.info: 404 Not Found",
    "dial tcp 10.0.0.1:503: connect: connection refused",
    "dial tcp: lookup r.test: no such host",
    "x509: certificate signed by unknown authority",
    "exit code -9",
]


@pytest.fixture(autouse=True)
def nothing_has_answered(monkeypatch):
    monkeypatch.setattr(retry, "_answered", set())
    monkeypatch.setattr(tools, "USUAL", LIMITS)


def attempts(*errors, service="registry"):
    """Counts the attempts at a download that fails with these errors in turn, and then succeeds."""
    made = []

    def attempt():
        made.append(None)
        if len(made) <= len(errors):
            raise CommandFailed("program", errors[len(made) - 1])
        return "content"

    try:
        assert retry.download("it", attempt, service, LIMITS) == "content"
    except CommandFailed as error:
        assert error.output == errors[len(made) - 1]
    return len(made)


@pytest.mark.parametrize("error", HICCUPS)
def test_a_hiccup_is_retried(error):
    assert attempts(error) == 2


@pytest.mark.parametrize("error", FINAL)
def test_a_final_error_is_not_retried_even_with_a_network(error):
    attempts()

    assert attempts(error) == 1


@pytest.mark.parametrize("error", TIME_OUTS)
def test_a_time_out_is_retried_only_once_a_registry_has_answered(error):
    assert attempts(error) == 1
    attempts()
    assert attempts(error) == attempts(error, service="pip") == 2


@pytest.mark.parametrize("answer", [BUSY, FINAL[0]])
def test_an_error_status_counts_as_an_answer(answer):
    attempts(*[answer] * retry.ATTEMPTS)

    assert attempts(TIME_OUTS[0]) == 2


def test_a_package_index_that_answers_says_nothing_about_registries():
    attempts(service="conda")

    assert (attempts(TIME_OUTS[0]), attempts(TIME_OUTS[0], service="conda")) == (1, 2)


def test_each_thread_has_its_own_limited_attempts():
    with ThreadPoolExecutor(6) as pool:
        counts = list(pool.map(lambda failures: attempts(*[BUSY] * failures), range(6)))

    assert counts == [1, 2, 3, 4, 4, 4]


@pytest.fixture
def server(tmp_path):
    """Serves a folder. `faults` maps the end of a path to its first answers: a status, "reset" or "silence"."""
    ended = threading.Event()

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            match next((left.pop(0) for end, left in server.faults.items() if left and self.path.endswith(end)), None):
                case None:
                    super().do_GET()
                case "reset":
                    self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                    self.connection.close()
                case "silence":
                    ended.wait()
                case status:
                    self.send_error(status)

    (folder := tmp_path / "served").mkdir()
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as server:
        server.faults, server.folder, server.url = {}, folder, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        ended.set()
        server.shutdown()


def write_zip(path, files):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)


def test_a_silent_chart_repository_is_retried_only_after_a_registry_has_answered(server, registry, own_cache, capsys):
    server.faults[""] = ["silence"] * 10
    pull = functools.partial(pull_chart, f"{server.url}/chart.tgz", "1.0.0", Limits(registry=0.1, retry=0.001))

    with pytest.raises(Unavailable, match="no result within"):
        pull()
    assert "trying again" not in capsys.readouterr().err

    pull_image(registry.push_image("one:1", {"a": b""}), "example.test/one:1", processor.of_host())
    with pytest.raises(Unavailable, match="no result within"):
        pull()
    assert capsys.readouterr().err.count("trying again") == retry.ATTEMPTS - 1


@pytest.fixture
def docker_errors(tmp_path, monkeypatch):
    """The file with the errors of a fake `docker pull`, which uses up one line each time."""
    (program := tmp_path / "docker").write_text(
        """#!/bin/sh
        cd "$(dirname "$0")"
        [ "$1" = image ] && exec cat pulled
        if [ -s errors ]; then head -n 1 errors >&2; tail -n +2 errors > rest; mv rest errors; exit 1; fi
        echo '[{"Id": "sha256:1"}]' > pulled
        """
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr(docker, "architecture", lambda: "amd64")
    return tmp_path / "errors"


def test_docker_pull_is_retried_unless_it_is_refused(docker_errors):
    docker_errors.write_text(f"pull access denied for node\n{BUSY}\n{TIME_OUTS[1]}\n")

    with pytest.raises(Unavailable, match=r"cannot pull node:1: pull access denied for node\. Set `mirror`"):
        docker.ensure("node:1", LIMITS)
    assert docker.ensure("node:1", LIMITS) == "sha256:1"
    assert not docker_errors.read_text()


def test_conda_is_retried_unless_it_is_refused(server, tmp_path, monkeypatch):
    monkeypatch.setenv("GPU_CONFORMANCE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(tools, "CHANNEL", server.url)
    (server.folder / "noarch").mkdir()
    (server.folder / "noarch" / "repodata.json").write_text('{"packages": {}}')
    server.faults["noarch/repodata.json"] = [504, 403, 403]

    with pytest.raises(Unavailable, match=r"cannot download tool from conda-forge: .*403 Forbidden"):
        tools.install("tool", ("tool",))
    assert server.faults["noarch/repodata.json"] == [403]


def test_pip_is_retried_unless_it_is_refused(server, tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    pip = {"CONFIG_FILE": os.devnull, "INDEX_URL": server.url, "NO_CACHE_DIR": "1", "DISABLE_PIP_VERSION_CHECK": "1"}
    for name, value in pip.items():
        monkeypatch.setenv(f"PIP_{name}", value)
    monkeypatch.setenv("GPU_CONFORMANCE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(node_image, "WHEELS", ("tiny==1",))
    metadata = {
        "METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1",
        "WHEEL": "Wheel-Version: 1.0",
        "RECORD": "",
    }
    files = {"tiny.py": ""} | {f"tiny-1.dist-info/{name}": text for name, text in metadata.items()}
    write_zip(server.folder / "tiny" / "tiny-1-py3-none-any.whl", files)
    server.faults = {"/tiny/": [403, 504], ".whl": [429]}

    with pytest.raises(Unavailable, match="the package index failed: 403"):
        node_image._wheels("amd64")
    assert (node_image._wheels("amd64") / "tiny.py").exists()
    assert not any(server.faults.values())


@pytest.fixture
def build(server, own_cache, tmp_path, monkeypatch):
    """Builds a program that has one dependency, from a Go proxy on loopback."""
    go = {"GOPROXY": server.url, "GOSUMDB": "off", "GOMODCACHE": str(tmp_path / "modules"), "GOFLAGS": "-modcacherw"}
    for name, value in go.items():
        monkeypatch.setenv(name, value)

    def publish(module, requires, files):
        folder, description = server.folder / module / "@v", f"module {module}\ngo 1.21\n{requires}\n"
        files = files | {"go.mod": description, "go.sum": ""}
        write_zip(folder / "v1.0.0.zip", {f"{module}@v1.0.0/{name}": text for name, text in files.items()})
        (folder / "v1.0.0.mod").write_text(description)
        (folder / "v1.0.0.info").write_text(json.dumps({"Version": "v1.0.0"}))

    def run(body="func main() {}"):
        module = GoModule("example.test/app", "chart")
        source = f'package main\nimport _ "example.test/library"\n{body}'
        publish("example.test/library", "", {"library.go": "package library"})
        publish(module.path, "require example.test/library v1.0.0", {f"{module.package_of('tool')}/main.go": source})
        return gomodule.programs(module, "v1.0.0", ["tool"], processor.of_host(), LIMITS)

    return run


def test_a_build_is_put_off_only_while_the_cache_lacks_it(build):
    def without_waiting():
        module = GoModule("example.test/app", "chart")
        return gomodule.programs(module, "v1.0.0", ["tool"], processor.of_host(), LIMITS, wait=False)

    with pytest.raises(gomodule.NotCompiled):
        without_waiting()

    assert build() == without_waiting()


def test_go_retries_the_module_and_its_dependencies(server, build):
    server.faults = {"app/@v/v1.0.0.zip": [503, "reset"], "library/@v/v1.0.0.zip": [502, "reset"]}

    assert (build() / "tool").is_file()
    assert not any(server.faults.values())


@pytest.mark.parametrize("module", ["app", "library"])
def test_go_does_not_retry_a_refusal(server, build, module):
    server.faults[f"{module}/@v/v1.0.0.zip"] = [403] * 2

    with pytest.raises(Unavailable, match=rf"{module}/@v/v1\.0\.0\.zip: 403"):
        build()


def test_a_compile_error_is_not_taken_for_a_broken_connection(build, capsys):
    with pytest.raises(Unavailable, match=r"does not compile: .*unexpected EOF"):
        build("func main() {")
    assert "trying again" not in capsys.readouterr().err
