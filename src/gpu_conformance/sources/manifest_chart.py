"""Wraps a project's plain manifests in a chart, so that Helm installs them like any other component."""

from pathlib import Path

import yaml

from gpu_conformance import commands
from gpu_conformance.kube.kinds import CRD, DEPLOYMENT, NAMESPACE, Obj
from gpu_conformance.model.limits import USUAL
from gpu_conformance.sources import tools

_CHART = {"apiVersion": "v2", "name": "manifests", "version": "0.1.0"}
_VALUES = {"image": {"repository": "", "tag": "", "pullPolicy": "IfNotPresent"}, "moreArgs": [], "moreRules": []}
_TEMPLATE = """\
{{- range $object := .Files.Get "manifests.yaml" | fromYamlArray }}
{{- if eq $object.kind "Deployment" }}
{{- $container := first $object.spec.template.spec.containers }}
{{- $_ := set $container "image" (print $.Values.image.repository ":" $.Values.image.tag) }}
{{- $_ := set $container "imagePullPolicy" $.Values.image.pullPolicy }}
{{- $_ := set $container "args" (concat $container.args $.Values.moreArgs) }}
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


def write(source: Path, chart: Path) -> None:
    """Writes the chart. Its values set the image, and add arguments and rules for the service account's ClusterRole."""
    if source.is_file():
        text = source.read_text()
    else:
        text = commands.run([tools.client("kubectl"), "kustomize", source], seconds=USUAL.timer)
    found: list[Obj] = [obj for obj in yaml.load_all(text, yaml.CSafeLoader) if obj]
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
