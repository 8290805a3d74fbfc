"""Fixtures for tests that use the product as a user does, or that need a real API server.

Each user has a folder and a state folder of their own, and a mirror that refuses connections, so no test reaches an
image registry or touches a cluster of the person who runs it. The cache of tools and Go builds is shared.
"""

import contextlib
import itertools
import json
import os
import re
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
import tenacity
import yaml

from gpu_conformance import text
from gpu_conformance.adapter import records, registry  # noqa: F401
from gpu_conformance.deployment import local, plan
from gpu_conformance.kube.connect import connect
from gpu_conformance.layout import cache_dir
from gpu_conformance.model.limits import USUAL
from gpu_conformance.model.violations import Violation
from gpu_conformance.rules import history_file
from gpu_conformance.rules.checker import judge
from gpu_conformance.rules.invariants import INVARIANTS
from gpu_conformance.settings import Settings
from gpu_conformance.settings_file import Stack
from gpu_conformance.sources import gomodule, processor

CLOSED_MIRROR = "127.0.0.1:1"
RULES = {
    *INVARIANTS,
    *("reported-usage", "status", "panic", "ownership", "refill", "site", "node", "starved", "unreclaimed"),
    *("causeless-eviction", "over-admitted", "unplaceable", "overgranted", "turned-away", "unhealthy-card", "leftover"),
}
SLOW_FOLDERS = ("clusters", "existing", "packaging", "parallel", "qualify", "runs", "sites")
HANG_SECONDS = 600
"""Only so that a hang ends. No test asserts how long anything takes."""


def pytest_configure(config):
    config.addinivalue_line("markers", "on_kind: CI runs it on the kind cluster in GPU_CONFORMANCE_TEST_KUBECONFIG")
    config.addinivalue_line("markers", "by_hand: `make test-slow` runs it, and CI has no time for it")
    config.addinivalue_line("markers", "slow: `make test-slow` runs it, and `make test` does not")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Slow is whatever needs a compiled component, or is in a folder of whole runs."""
    for item in items:
        if "kueue_build" in item.fixturenames or item.path.parent.name in SLOW_FOLDERS:
            item.add_marker("slow")


@pytest.fixture(autouse=True)
def no_secrets_of_earlier_tests():
    yield
    text._known_secrets.clear()


@pytest.fixture(scope="session")
def kind_kubeconfig():
    """Of a kind cluster that `gpu-conformance up` keeps, or None."""
    named = os.environ.get("GPU_CONFORMANCE_TEST_KUBECONFIG")
    return Path(named) if named else None


@pytest.fixture
def kind_api(kind_kubeconfig):
    if not kind_kubeconfig:
        pytest.skip("it needs a kept kind cluster in GPU_CONFORMANCE_TEST_KUBECONFIG")
    return connect(kind_kubeconfig)


def wait_until(what, holds):
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_not_result(bool),
        stop=tenacity.stop_after_delay(HANG_SECONDS / 2),
        wait=tenacity.wait_fixed(0.05),
        retry_error_callback=lambda _: pytest.fail(f"gave up waiting until {what}"),
    )
    return retrying(holds)


@dataclass(frozen=True)
class Outcome:
    code: int
    output: str
    """Standard output and standard error together."""
    report_dir: Path
    report: dict | None
    """report.json, if one was written."""

    def __repr__(self):
        return f"<exit code {self.code}>"

    @property
    def cases(self):
        assert self.report, f"no report was written:\n{self.output}"
        return {case["name"]: case for case in self.report["results"]["tests"]}

    @property
    def statuses(self):
        return {name: case["status"] for name, case in self.cases.items()}

    @property
    def components(self):
        return self.report["results"]["extra"]["components"]

    @property
    def problems(self):
        return self.report["results"]["extra"]["problems"]

    @property
    def result(self):
        return self.report["results"]["extra"]["result"]

    @property
    def not_shown(self):
        return {item["subject"]: item["reason"] for item in self.report["results"]["extra"]["not_shown"]}

    def case(self, name):
        """The CTRF entry of a case such as "READY-001-kai"."""
        assert name in self.cases, f"{name} is not among {list(self.cases)}:\n{self.output}"
        return self.cases[name]


@dataclass(frozen=True)
class Running:
    process: subprocess.Popen
    log: Path
    report_dir: Path

    def wait_for(self, text):
        wait_until(f"it prints {text!r}", lambda: text in self.log.read_text() or self.process.poll() is not None)
        assert text in self.log.read_text()

    def finish(self):
        code, file = self.process.wait(HANG_SECONDS), self.report_dir / "report.json"
        print(self.log.read_text())  # pytest shows it if the test fails
        report = json.loads(file.read_text()) if file.exists() else None
        for file in self.report_dir.glob("evidence/*/history.jsonl"):
            assert_rules_repeat(file)
        return Outcome(code, self.log.read_text(), self.report_dir, report)


def assert_rules_repeat(file):
    """Holds for every run of these tests: with its violations taken out, a history breaks the same rules again."""
    devices = registry.devices()
    events = history_file.read(file)
    recorded = {event.what.rule for event in events if isinstance(event.what, Violation)}

    again = judge([event for event in events if not isinstance(event.what, Violation)], devices)

    assert recorded & RULES <= {violation.rule for violation in again}, file


class User:
    """Someone at a terminal, in an empty folder."""

    def __init__(self, folder, target, defaults):
        self.folder, self.state, self.target, self._defaults = folder, folder / "state", target, defaults
        self._numbers, self._started = itertools.count(1), []

    def run(self, *args, **options):
        """`gpu-conformance run`, to its end."""
        return self.start("run", *args, **options).finish()

    def command(self, *args, **options):
        """Any subcommand that takes --target and --settings, to its end."""
        return self.start(*args, **options).finish()

    def start(self, command, *args, settings=None, env=None):
        """Later options win, so `args` may name another --target or --settings."""
        options = ["--target", self.target, "--settings", self.settings_file(settings)]
        return self.spawn("-m", "gpu_conformance", command, *options, *args, env=env, reports=command == "run")

    def spawn(self, *args, env=None, cwd=None, reports=True):
        """Python with these arguments, in a process group of its own, as a shell would start it."""
        number = next(self._numbers)
        log, report_dir = self.folder / f"output-{number}.txt", self.folder / f"reports-{number}"
        inherited = {name: value for name, value in os.environ.items() if not re.search("^CI$|^GITHUB_|PYTEST", name)}
        own = {"GPU_CONFORMANCE_STATE": self.state, "GPU_CONFORMANCE_CACHE": cache_dir(), "COLUMNS": 160}
        with log.open("w") as output:
            process = subprocess.Popen(
                [sys.executable, "-u", *map(str, args), *([f"--report-dir={report_dir}"] if reports else [])],
                cwd=cwd or self.folder,
                env={name: str(value) for name, value in (inherited | own | (env or {})).items()},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=0,
            )
        self._started.append(process)
        return Running(process, log, report_dir)

    def settings_file(self, settings=None):
        file = self.folder / f"settings-{next(self._numbers)}.yaml"
        file.write_text(yaml.safe_dump(self._defaults | (settings or {})))
        return file

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)
        return self.folder / name

    def clusters(self):
        return sorted(path for path in self.state.glob("clusters/*") if path.is_dir())

    def processes(self):
        """The command lines that name the state folder: the cluster's sandbox and servers, and Helm."""
        listing = subprocess.run(["ps", "-A", "-ww", "-o", "args="], capture_output=True, text=True, check=True)
        return [line for line in listing.stdout.splitlines() if str(self.state) in line]

    def leave(self):
        for process in self._started:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        if self.clusters():
            self.command("down")


@pytest.fixture(scope="session")
def until():
    """`until(what, function)` returns the function's first true result."""
    return wait_until


@pytest.fixture(scope="session")
def local_target():
    """The name of the target that the tests use: embedded, or kind where embedded cannot start."""
    embedded, kind = (plan.local_target(name, check=False) for name in ("embedded", "kind"))
    if not (obstacle := embedded.obstacle()):
        return "embedded"
    if second := kind.obstacle():
        pytest.fail(f"no local target can start: {obstacle}; {second}", pytrace=False)
    return "kind"


@pytest.fixture(scope="session")
def embedded_only(local_target):
    if local_target != "embedded":
        pytest.skip("it tests the embedded target, which cannot start here")


@pytest.fixture(scope="session")
def base_settings():
    """kind's own images are named, which keeps them off the mirror."""
    node, base = plan.local_target("kind", check=False).images(Settings())
    return {"mirror": CLOSED_MIRROR, "kind": {"node_image": node, "base_image": base}}


@pytest.fixture(scope="session")
def new_user(tmp_path_factory, local_target, base_settings):
    """`with new_user() as user`, for fixtures that outlive a test."""

    @contextlib.contextmanager
    def make():
        user = User(tmp_path_factory.mktemp("user"), local_target, base_settings)
        try:
            yield user
        finally:
            user.leave()

    return make


@pytest.fixture
def user(new_user):
    with new_user() as user:
        yield user


@pytest.fixture
def run_suite(user):
    """`run_suite(*args, settings={...}, env={...})` runs `gpu-conformance run` and returns its `Outcome`."""
    return user.run


@pytest.fixture(scope="session")
def kueue_build(tmp_path_factory):
    """The folder with Kueue's `programs/` and `chart/`. The first use on a machine compiles it, which takes minutes."""
    from gpu_conformance.components.kueue.adapter import Kueue

    module, version, folder = Kueue().packaging("").module, Kueue.versions[0], tmp_path_factory.mktemp("kueue")
    (folder / "chart").symlink_to(gomodule.chart(module, version, USUAL))
    (folder / "programs").symlink_to(gomodule.programs(module, version, ["kueue"], processor.of_host(), USUAL))
    return folder


@pytest.fixture(scope="session")
def bare_cluster(tmp_path_factory, local_target, base_settings):
    """A `Cluster` with the default fake GPU nodes and no component. Tests share it, so each uses names of its own."""
    request = plan.Request(local_target, Stack({"kubernetes": None}, named=True), Settings(**base_settings))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GPU_CONFORMANCE_STATE", str(tmp_path_factory.mktemp("state")))
        environment = local.bring_up(plan.local_target(local_target), request, plan.Plan())
    yield environment.cluster
    environment.close()


@pytest.fixture
def ctrl_c_works():
    """A background job ignores SIGINT, and so would the programs that it starts."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)
