"""The Helm values of an installed component, without secrets and without what only its own cluster has."""

import base64
import gzip
import json
import re
from dataclasses import replace

from gpu_conformance.adapter.chart import Chart
from gpu_conformance.deployment.portable import make_portable
from gpu_conformance.deployment.values import disclosure_for
from gpu_conformance.disclosure import WORD
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api, ApiError
from gpu_conformance.kube.kinds import SECRET, Obj

_OF_ONE_RELEASE = r"(.*\.)?(replicas|replicaCount|\w+_ns|(full)?[nN]ameOverride)"


def values_of(api: Api, component: Chart, core: Obj) -> tuple[Obj, list[str]]:
    """Returns the values, and a note for each one that is left out."""
    disclosure, notes = disclosure_for(component), []
    if release := _release(api, component, core):
        values = dict(release.get("config") or {})
        # The Helm release stores the chart, and the words in its default values and templates are no secrets.
        templates = [base64.b64decode(file.get("data") or "") for file in objects.maps(release["chart"], "templates")]
        defaults = json.dumps(release["chart"].get("values")).replace("\\n", " ")
        words = WORD.findall(" ".join([defaults, *(template.decode(errors="replace") for template in templates)]))
        disclosure = replace(disclosure, words={*disclosure.words, *words})
    else:
        values = component.values_for(component.config)
        notes.append("its Helm release cannot be read, so its values are derived from its running configuration")
    notes += make_portable(component, values, _OF_ONE_RELEASE)
    notes += [f"{value.path}, which may be a secret" for value in disclosure.private(values)]
    return disclosure.pruned(values), notes


def _release(api: Api, component: Chart, core: Obj) -> Obj | None:
    """Finds the Helm release. A Deployment that an operator created names none, so the chart's name matches too."""
    chart = re.compile(rf"{re.escape(component.name)}(-scheduler)?")
    named = objects.annotations(core).get("meta.helm.sh/release-name")
    try:
        stored = api.items(SECRET, component.namespace, labelSelector="owner=helm,status=deployed")
    except ApiError as error:
        if error.status != 403:
            raise
        return None
    for secret in stored:
        release: Obj = json.loads(gzip.decompress(base64.b64decode(base64.b64decode(secret["data"]["release"]))))
        if release["name"] == named or chart.fullmatch(objects.text(release, "chart", "metadata", "name")):
            return release
    return None
