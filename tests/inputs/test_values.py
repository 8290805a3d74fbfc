"""Which Helm values an installation gets, and what is said of them."""

import pytest
import yaml

from gpu_conformance.adapter.registry import charts
from gpu_conformance.components.gpu_operator.policy import OLD_DRIVER
from gpu_conformance.deployment.plan import Request
from gpu_conformance.deployment.values import Values
from gpu_conformance.errors import BadInput
from gpu_conformance.settings import ComponentSettings, Settings
from gpu_conformance.sources.published import Release


@pytest.fixture
def values(tmp_path):
    def read(*texts, **last):
        files = [tmp_path / f"v{number}.yaml" for number in range(len(texts))]
        for file, text in zip(files, texts, strict=True):
            file.write_text(text)
        return Values.read("kai", Settings(components={"kai": ComponentSettings(values_files=files, values=last)}))

    return read


def for_helm(values, name, configuration="tuned"):
    return values.for_helm(charts()[name](), Release("v1.0.0", "go-module", None, ()), configuration)


def test_files_take_the_place_of_our_values_and_the_later_one_wins(values):
    given = values("USER-SUPPLIED VALUES:\nscheduler: {a: 1, b: 1}\n", "scheduler: {b: 2, c: null}\n")

    assert for_helm(given, "kai")["scheduler"] == {"a": 1, "b": 2, "c": None}
    assert "gpuSharing" not in for_helm(given, "kai")["global"]


def test_the_images_stay_ours_and_our_tolerations_join_the_users(values):
    found = for_helm(values("driver: {version: '580.1'}\ndaemonsets: {tolerations: [{key: theirs}]}\n"), "gpu-operator")

    assert found["driver"]["version"] == OLD_DRIVER
    assert [toleration["key"] for toleration in found["daemonsets"]["tolerations"]][:2] == ["theirs", "nvidia.com/gpu"]


def test_a_feature_goes_into_a_configuration_that_is_given_as_text(values):
    text = for_helm(values(), "kueue", "manage-all-jobs")["managerConfig"]["controllerManagerConfigYaml"]

    assert yaml.safe_load(text)["manageJobsWithoutQueueName"] is True
    assert "pod" in yaml.safe_load(text)["integrations"]["frameworks"]
    assert "managerConfig" not in for_helm(values(), "kueue", "chart")


def test_only_a_key_that_the_chart_cannot_read_gets_a_warning(values, tmp_path):
    (tmp_path / "chart" / "templates").mkdir(parents=True)
    (tmp_path / "chart" / "values.yaml").write_text("app: {replicas: 1, labels: {a: b}, args: {}}\n# optional: 1\n")
    (tmp_path / "chart" / "templates" / "a.yaml").write_text("{{ toYaml .Values.app.labels }}{{ .Values.hidden }}")
    given = values("app: {replcas: 2, labels: {team: x}, args: {any: 1}}\noptional: 2\nhidden: 3\n")

    (warning,) = given.unknown_keys(tmp_path / "chart")

    assert warning.endswith("v0.yaml: the chart has no key app.replcas; did you mean 'replicas'?")


def described(values, name):
    return values.described(charts()[name](), Release("v1.0.0", "go-module", None, ()), "tuned")


def test_the_record_follows_the_values_and_not_their_secrets(values):
    def of(password, timeout):
        env = [{"name": "API_TOKEN", "value": password}]
        return described(values(db={"password": password}, env=env, text=f"a:\n  timeout: {timeout}\n"), "kai")

    assert of("first", "1m") == of("other", "1m")
    assert of("first", "1m").digest != of("first", "2m").digest
    assert of("first", "1m").settings["text.a.timeout"] == '"1m"'


def test_the_record_has_the_values_that_ran_and_names_those_that_did_not(values):
    given = values("cdi: {enabled: true}\nmigManager: {enabled: true}\ndriver: {version: 580.65.06, useOpen: true}\n")

    record = described(given, "gpu-operator")

    assert record.settings == {
        "cdi.enabled": "false",
        "driver.useOpen": "true",
        "driver.version": f'"{OLD_DRIVER}"',
        "migManager.enabled": "false",
    }
    assert record.replaced == {"cdi.enabled": "true", "driver.version": '"580.65.06"', "migManager.enabled": "true"}
    assert record.added["operator.runtimeClass"] == '"runc"'


@pytest.mark.parametrize("rest", ["data: {}", "metadata: {name: a}"])
def test_an_object_is_not_taken_for_values(values, rest):
    with pytest.raises(BadInput, match=r"v0\.yaml:1: this is a ConfigMap object, and not Helm values"):
        values(f"apiVersion: v1\nkind: ConfigMap\n{rest}\n")


def test_what_needs_another_operator_is_turned_off_and_listed(values):
    given = values("gdrcopy: {enabled: true}\ndcgmExporter: {serviceMonitor: {enabled: true}}\ngds: {enabled: false}\n")

    used = for_helm(given, "gpu-operator")

    assert (used["gdrcopy"]["enabled"], used["dcgmExporter"].get("serviceMonitor")) == (False, None)
    assert described(given, "gpu-operator").replaced.keys() == {
        "gdrcopy.enabled",
        "dcgmExporter.serviceMonitor.enabled",
    }


def test_aliases_of_a_long_text_are_refused_by_their_size(values):
    with pytest.raises(BadInput, match="at most 4 MiB of text, with its aliases expanded"):
        values(f"a: &long {'x' * 300_000}\nb: [{'*long, ' * 20_000}]\n")


@pytest.mark.parametrize(
    ("stack", "configuration", "error"),
    [("kai", "sprad", "did you mean 'spread'"), ("kueue", "spread", "no component of the stack has spread")],
)
def test_a_configuration_that_would_run_nothing_is_refused(stack, configuration, error):
    with pytest.raises(BadInput, match=error):
        Request.read("embedded", stack, None, configurations=configuration)


def test_values_that_are_a_list_are_refused(values):
    with pytest.raises(BadInput, match=r"v0\.yaml:1: Helm values are keys with values"):
        values("- a\n")
