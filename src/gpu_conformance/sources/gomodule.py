"""Programs and charts from Go modules."""

import json
import re
import shutil
import tempfile
from pathlib import Path, PurePosixPath

from packaging.version import Version

from gpu_conformance import commands, scratch
from gpu_conformance.errors import Unavailable
from gpu_conformance.model.limits import Limits
from gpu_conformance.progress import step
from gpu_conformance.sources import manifest_chart, store, tools
from gpu_conformance.sources.published import GoModule

_ENVIRONMENT = {"CGO_ENABLED": "0", "GOWORK": "off", "GOROOT": "", "GIT_TERMINAL_PROMPT": "0"}
_WITHOUT_DEBUG_INFORMATION = ("-gcflags=all=-dwarf=false", "-ldflags=-s -w")


def build(module: GoModule, version: str, architecture: str, limits: Limits) -> Path:
    """A folder with `programs/`, built for Linux, and `chart/`."""
    if module.revisions and version not in module.revisions:
        raise Unavailable(f"only {', '.join(module.revisions)} installs as a Go module")
    revision = module.revisions.get(version, version)

    def fill(folder: Path) -> None:
        go = _compiler()
        with tempfile.TemporaryDirectory(dir=scratch.folder()) as outside_any_module:
            source = _download(go, f"{module.path}@{revision}", Path(outside_any_module), limits)
            with step(f"compiling {module.path}@{revision}, which takes minutes, once"):
                _compile(go, module, revision, architecture, folder / "programs", Path(outside_any_module), limits)
        for name, path in module.files.items():
            _copy(source / path, folder / "programs" / name)
        _make_chart(source / module.chart, folder / "chart")

    key = (module.path, revision, module.programs, module.chart, dict(module.files), architecture)
    return store.entry("modules", f"{module.path.rpartition('/')[2]}-{version}", key, fill)


def chart(module: GoModule, version: str, limits: Limits) -> Path:
    """Without compiling anything."""

    def fill(folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=scratch.folder()) as outside_any_module:
            source = _download(_compiler(), f"{module.path}@{version}", Path(outside_any_module), limits)
        _make_chart(source / module.chart, folder / "chart")

    label = f"{module.path.rpartition('/')[2]}-{version}"
    return store.entry("charts", label, (module.path, version, module.chart), fill) / "chart"


def _make_chart(source: Path, target: Path) -> None:
    if (source / "Chart.yaml").exists():
        _copy(source, target)
    else:
        manifest_chart.write(source, target)


def _compiler() -> Path:
    """The user's own Go where it is new enough, which saves a download and reuses their build cache."""
    if found := shutil.which("go"):
        try:
            match = re.match(r"go([\d.]+)", commands.run([found, "env", "GOVERSION"], seconds=30, env=_ENVIRONMENT))
            if match and Version(match[1]) >= Version(tools.GO):
                return Path(found)
        except commands.CommandFailed:
            pass
    return tools.go()


def _download(go: Path, module: str, cwd: Path, limits: Limits) -> Path:
    try:
        answer = commands.run(
            [go, "mod", "download", "-json", module], seconds=limits.download, env=_ENVIRONMENT, cwd=cwd
        )
    except commands.CommandFailed as error:
        reason = re.search(r'"Error": "(.*?)(\\n|"$)', error.output, re.M)
        raise Unavailable(reason[1] if reason else error.last_line) from None
    return Path(json.loads(answer)["Dir"])


def _compile(
    go: Path, module: GoModule, revision: str, architecture: str, into: Path, cwd: Path, limits: Limits
) -> None:
    # Go refuses GOBIN when it cross-compiles, so the programs are collected from a GOPATH of their own.
    modules = commands.run([go, "env", "GOMODCACHE"], seconds=30, env=_ENVIRONMENT, cwd=cwd).strip()
    env = {
        "GOOS": "linux",
        "GOARCH": architecture,
        "GOBIN": "",
        "GOPATH": str(cwd / "go"),
        "GOMODCACHE": modules,
    }
    packages = [f"{PurePosixPath(module.path, module.main or f'cmd/{each}')}@{revision}" for each in module.programs]
    try:
        commands.run(
            [go, "install", "-trimpath", *_WITHOUT_DEBUG_INFORMATION, *packages],
            seconds=limits.compile,
            env=_ENVIRONMENT | commands.GO_TUNING | env,
            cwd=cwd,
        )
    except commands.CommandFailed as error:
        raise Unavailable(f"{module.path}@{revision} does not compile: {error.last_line}") from None
    into.mkdir()
    for program in (cwd / "go" / "bin").rglob("*"):
        if program.is_file():
            shutil.move(program, into / (module.programs[0] if module.main else program.name))


def _copy(source: Path, target: Path) -> None:
    """Copies without the module cache's read-only modes."""
    for file in source.rglob("*") if source.is_dir() else [source]:
        if file.is_file():
            copy = target / file.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
