"""Programs and charts from Go modules."""

import contextlib
import json
import re
import shutil
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

import yaml
from filelock import FileLock

from gpu_conformance import commands, scratch
from gpu_conformance.errors import Unavailable
from gpu_conformance.kube.kinds import CRD, DEPLOYMENT, NAMESPACE, Obj
from gpu_conformance.model.limits import USUAL, Limits
from gpu_conformance.progress import step
from gpu_conformance.sources import retry, store, tools
from gpu_conformance.sources.published import GoModule
from gpu_conformance.versions import number

MISSING_SUB_CHART = "the Go module does not hold the sub-chart"
_ENVIRONMENT = {"CGO_ENABLED": "0", "GOWORK": "off", "GOROOT": "", "GOTOOLCHAIN": "auto", "GIT_TERMINAL_PROMPT": "0"}
_WITHOUT_DEBUG_INFORMATION = ("-gcflags=all=-dwarf=false", "-ldflags=-s -w")
_LOW_PRIORITY = ("nice", "-n", "19")
_CHART = {"apiVersion": "v2", "name": "manifests", "version": "0.1.0"}
_VALUES = {"image": {"repository": "", "tag": "", "pullPolicy": "IfNotPresent"}, "moreArgs": [], "moreRules": []}
_TEMPLATE = """\
{{- range $object := .Files.Get "manifests.yaml" | fromYamlArray }}
{{- if eq $object.kind "Deployment" }}
{{- $container := first $object.spec.template.spec.containers }}
{{- $_ := set $container "image" (print $.Values.image.repository ":" $.Values.image.tag) }}
{{- $_ := set $container "imagePullPolicy" $.Values.image.pullPolicy }}
{{- $_ := set $container "args" (concat (default list $container.args) $.Values.moreArgs) }}
{{- with $container.readinessProbe }}
{{- $_ := mergeOverwrite . (dict "initialDelaySeconds" 1 "periodSeconds" 1 "failureThreshold" 30) }}
{{- end }}
{{- else if and (eq $object.kind "ClusterRole") (eq $object.metadata.name $.Values.account) }}
{{- $_ := set $object "rules" (concat $object.rules $.Values.moreRules) }}
{{- end }}
{{- range prepend (default list $object.subjects) $object.metadata }}
{{- if .namespace }}{{ $_ := set . "namespace" $.Release.Namespace }}{{ end }}
{{- end }}
---
{{ toYaml $object }}
{{- end }}
"""


def chart(module: GoModule, version: str, limits: Limits) -> Path:
    """Copies the chart out of the module, without compiling anything."""
    revision = _revision(module, version)

    def fill(folder: Path) -> None:
        source = _download(f"{module.path}@{revision}", limits) / module.chart
        if not source.exists():
            raise Unavailable(f"the suite expects a chart at {module.chart} in the module, and {version} has none")
        if (source / "Chart.yaml").exists():
            _copy(source, folder / "chart")
            _replace_missing_sub_charts(folder / "chart")
            if module.more_crds:
                _copy(_download(f"{module.path}@{revision}", limits) / module.more_crds, folder / "chart" / "crds")
        else:
            _wrap_in_chart(source, folder / "chart", module.crds)

    key = (module.path, revision, module.chart, module.crds, _TEMPLATE)
    return store.entry("module-charts", _label(module, version), key, fill) / "chart"


class NotCompiled(Exception):
    """The programs are not in the cache, and the caller does not want to wait for them now."""


def programs(
    module: GoModule, version: str, names: Collection[str], architecture: str, limits: Limits, *, wait: bool = True
) -> Path:
    """Builds the named programs for Linux, and returns their folder. Names that the module lacks are skipped."""
    revision = _revision(module, version)

    def fill(folder: Path) -> None:
        if not wait:
            raise NotCompiled
        source = _download(f"{module.path}@{revision}", limits)
        packages = {name: module.package_of(name) for name in sorted({*names} - {*module.files, *module.borrowed})}
        if present := {name: path for name, path in packages.items() if (source / path).is_dir()}:
            # One build uses every core. In turns, the first is ready sooner, and they need less memory.
            turn = FileLock(folder.with_name("compiler.lock"))
            with turn, step(f"compiling {module.path}@{revision}, which takes minutes, once"):
                env = {"GOOS": "linux", "GOARCH": architecture}
                env |= {"CGO_ENABLED": "1", "CC": str(tools.gcc(architecture))} if module.needs_cgo else {}
                _compile(module.path, revision, source, present, env, folder / "programs", limits)
        for name, other in module.borrowed.items():
            shutil.copy(
                programs(replace(module, borrowed={}), other, names, architecture, limits) / name, folder / "programs"
            )
        for name in module.files.keys() & set(names):
            _copy(source / module.files[name], folder / "programs" / name)

    key = (module.path, revision, sorted(names), dict(module.files), architecture)
    return store.entry("modules", _label(module, version), key, fill) / "programs"


def _revision(module: GoModule, version: str) -> str:
    if module.revisions and version not in module.revisions:
        raise Unavailable(f"only {', '.join(module.revisions)} installs as a Go module")
    return module.revisions.get(version, version)


def _label(module: GoModule, version: str) -> str:
    return f"{module.path.rpartition('/')[2]}-{version}"


def _replace_missing_sub_charts(chart: Path) -> None:
    """Adds a stub for each missing sub-chart, because Helm requires even disabled ones. A stub fails if enabled."""
    described = yaml.safe_load((chart / "Chart.yaml").read_text())
    missing = [entry for entry in described.get("dependencies", ()) if not any(chart.glob(f"charts/{entry['name']}*"))]
    for dependency in missing:
        name, dependency["version"] = dependency["name"], "0.0.0"
        (templates := chart / "charts" / name / "templates").mkdir(parents=True)
        (templates.parent / "Chart.yaml").write_text(json.dumps({"apiVersion": "v2", "name": name, "version": "0.0.0"}))
        message = f"{MISSING_SUB_CHART} {name}, which the values turn on"
        (templates / "missing.yaml").write_text(f'{{{{ fail "{message}" }}}}')
    if missing:
        (chart / "Chart.yaml").write_text(yaml.safe_dump(described))


def _compiler() -> Path:
    """Returns the user's Go if it is new enough, which saves a download and reuses their build cache."""
    if found := shutil.which("go"):
        with contextlib.suppress(commands.CommandFailed):
            match = re.match(r"go([\d.]+)", commands.run([found, "env", "GOVERSION"], seconds=30, env=_ENVIRONMENT))
            if match and number(match[1]) >= number(tools.GO):
                return Path(found)
    return tools.install("go", (f"go-nocgo=={tools.GO}",)) / "go" / "bin" / "go"


def _download(module: str, limits: Limits) -> Path:
    command: list[str | Path] = [_compiler(), "mod", "download", "-json", module]

    def attempt() -> str:
        with tempfile.TemporaryDirectory(dir=scratch.folder()) as outside_any_module:
            return commands.run(command, seconds=limits.download, env=_ENVIRONMENT, cwd=Path(outside_any_module))

    try:
        return Path(json.loads(retry.download(module, attempt, "go", limits))["Dir"])
    except commands.CommandFailed as error:
        reason = re.search(r'"Error": (".*")', error.output)
        raise Unavailable(json.loads(reason[1]).partition("\n")[0] if reason else retry.cause(error)) from None


def _compile(
    module: str,
    revision: str,
    source: Path,
    packages: dict[str, str],
    target: dict[str, str],
    into: Path,
    limits: Limits,
) -> None:
    """Builds the packages as dependencies of a copy of their own go.mod, because Go obeys `replace` only there."""
    compiler, env = _compiler(), _ENVIRONMENT | commands.GO_TUNING | target
    with tempfile.TemporaryDirectory(dir=scratch.folder()) as main:

        def run(arguments: Sequence[str], seconds: float) -> str:
            # The cases of another component may be running, and their time limits must not depend on a build.
            return commands.run([*_LOW_PRIORITY, compiler, *arguments], seconds=seconds, env=env, cwd=Path(main))

        def go(*arguments: str) -> str:
            """Any Go command may download modules, or a newer Go."""
            what = f"what {module}@{revision} depends on"
            try:
                return retry.download(what, lambda: run(arguments, limits.download), "go", limits)
            except commands.CommandFailed as error:
                raise Unavailable(f"{what} could not be downloaded: {retry.cause(error)}") from None

        for name in ("go.mod", "go.sum"):
            _copy(source / name, Path(main, name))
        # A module's archive leaves out the modules in its folders. Projects tag those with the same version.
        replaced = json.loads(go("mod", "edit", "-json")).get("Replace") or ()
        nested = [entry["Old"]["Path"] for entry in replaced if "Version" not in entry["New"]]
        replacements = [f"-replace={path}={path}@{revision}" for path in nested]
        go("mod", "edit", "-module=main", f"-require={module}@{revision}", *replacements)
        paths = {name: PurePosixPath(module, path) for name, path in packages.items()}
        targets = ["-mod=mod", *map(str, paths.values())]
        go("list", "-deps", *targets)  # downloads all that the build needs, so that a slow build is never repeated
        try:
            run(["build", "-trimpath", *_WITHOUT_DEBUG_INFORMATION, "-o=bin/", *targets], limits.compile)
        except commands.CommandFailed as error:
            raise Unavailable(f"{module}@{revision} does not compile: {error.last_line}") from None
        into.mkdir()
        for name, path in paths.items():
            shutil.copy(Path(main, "bin", path.name), into / name)


def _copy(source: Path, target: Path) -> None:
    """Copies without the module cache's read-only modes."""
    for file in source.rglob("*") if source.is_dir() else [source]:
        if file.is_file():
            copy = target / file.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)


def _wrap_in_chart(source: Path, chart: Path, crds: Collection[str] = ()) -> None:
    """Wraps plain manifests in a chart, whose values set the image and add arguments and ClusterRole rules."""
    if source.is_file():
        text = source.read_text()
    else:
        text = commands.run([tools.client("kubectl"), "kustomize", source], seconds=USUAL.timer)
    found: list[Obj] = [obj for obj in yaml.load_all(text, yaml.CSafeLoader) if obj]
    found = [obj for obj in found if obj["kind"] != CRD.name or not crds or obj["metadata"]["name"] in crds]
    (deployment,) = [obj for obj in found if obj["kind"] == DEPLOYMENT.name]
    files: dict[str, list[object]] = {
        "Chart.yaml": [_CHART],
        "values.yaml": [_VALUES | {"account": deployment["spec"]["template"]["spec"]["serviceAccountName"]}],
        "manifests.yaml": [[obj for obj in found if obj["kind"] not in (CRD.name, NAMESPACE.name)]],
        **{f"crds/{obj['metadata']['name']}.yaml": [obj] for obj in found if obj["kind"] == CRD.name},
    }
    texts = {name: yaml.dump_all(documents, Dumper=yaml.CSafeDumper) for name, documents in files.items()}
    for name, content in (texts | {"templates/manifests.yaml": _TEMPLATE}).items():
        (chart / name).parent.mkdir(parents=True, exist_ok=True)
        (chart / name).write_text(content)
