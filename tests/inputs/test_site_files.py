"""A site's files, from the settings to the plan of its cases."""

import os

import pytest
import yaml

from gpu_conformance.deployment.plan import Request
from gpu_conformance.errors import BadInput
from gpu_conformance.jobkinds import given
from gpu_conformance.kube.kinds import POD
from gpu_conformance.layout import DATA
from gpu_conformance.qualify.sides import site_differences

EXAMPLES = DATA / "examples" / "sites"
QUEUES = (EXAMPLES / "kueue" / "queues.yaml").read_text()
JOB = next(yaml.safe_load_all((EXAMPLES / "kueue" / "jobs.yaml").read_text()))


@pytest.fixture
def read(tmp_path):
    def read(queues=QUEUES, jobs=None, stack=None, **more):
        site = {"queues": ["queues"], **more}
        (tmp_path / "queues").mkdir(exist_ok=True)
        (tmp_path / "queues" / "q.yaml").write_bytes(queues if isinstance(queues, bytes) else queues.encode())
        if jobs:
            (tmp_path / "jobs.yaml").write_text(yaml.safe_dump_all(jobs))
            site["jobs"] = ["jobs.yaml"]
        (tmp_path / "s.yaml").write_text(yaml.safe_dump({"site": site}))
        return Request.read("embedded", stack, tmp_path / "s.yaml")

    return read


def promises(site):
    return {queue.name: (queue.parent, queue.guarantee, queue.limit, queue.entry) for queue in site.queues}


def as_a_list():
    stored = {"uid": "1", "resourceVersion": "7", "finalizers": ["kueue.x-k8s.io/resource-in-use"]}
    items = [obj | {"metadata": obj["metadata"] | stored, "status": {"a": 1}} for obj in yaml.safe_load_all(QUEUES)]
    return yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": items})


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(QUEUES, id="plain"),
        pytest.param(QUEUES.replace("\n", "\r\n").encode("utf-16"), id="utf-16-crlf"),
        pytest.param(f"---\n# nothing\n---\n{QUEUES}---\n", id="empty-documents"),
        pytest.param(QUEUES.replace("v1beta2", "v1beta1").replace("cohortName", "cohort"), id="older-version"),
        pytest.param(as_a_list(), id="kubectl-get"),
    ],
)
def test_queues_are_read_however_they_are_kept(read, saved):
    request = read(saved)

    site = request.sites["kueue"]
    assert list(request.stack.versions) == ["kubernetes", "kueue"]
    assert promises(site) == {
        "cohort.company": ("", 20, None, ""),
        "research": ("cohort.company", 10, 16, "gpus"),
        "product": ("cohort.company", 6, 10, "gpus"),
        "serving": ("cohort.company", 4, 4, "gpus"),
    }
    assert not [manifest for manifest in site.objects if "status" in manifest.obj or "uid" in manifest.obj["metadata"]]


@pytest.mark.parametrize("component", ["kai", "volcano"])
def test_the_same_teams_have_the_same_promises_on_each_scheduler(component):
    site = Request.read("embedded", None, EXAMPLES / component / "settings.yaml").sites[component]

    assert promises(site) == {
        "company": ("", 20, None, ""),
        "research": ("company", 10, 16, "research"),
        "product": ("company", 6, 10, "product"),
        "serving": ("company", 4, 4, "serving"),
    }
    assert [job.expected for job in site.jobs] == ["run", "run", "run", "wait"]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (
            "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: {{ .Values.team }}\n",
            r"q.yaml:4: this is a Helm template",
        ),
        ("a: 1\n{{- if .x }}\nb: 2\n", r"q.yaml:\d: this is a Helm template"),
        ("apiVersion: v1\nkind: Namespace\nmetadata: {name: a\n", r"q.yaml:4: broken YAML"),
        (f"{QUEUES}---\nreplicas: 3\n", rf"q.yaml:{QUEUES.count(chr(10)) + 2}: this is not a Kubernetes object"),
        ("apiVersion: v1\nkind: Namespace\nmetadata: {}\n", "q.yaml:1: this Namespace has no `metadata.name`"),
        ("apiVersion: ../x\nkind: A\nmetadata: {name: a}\n", "q.yaml:1: '../x' is not an API version"),
        (
            f"{QUEUES}---\n{QUEUES.replace('Quota: 10', 'Quota: 9')}",
            "differs from the one of the same name at .*q.yaml:",
        ),
        ("apiVersion: v1\nkind: Namespace\nmetadata: {name: a}\n", "name its component in --stack"),
        ("[" * 100, "at most 40 levels"),
    ],
)
def test_a_file_that_cannot_be_applied_is_refused_with_its_line(read, text, error):
    with pytest.raises(BadInput, match=error):
        read(text)


def test_jobs_that_share_a_pod_group_are_one_job_with_it(read):
    group = {
        "apiVersion": "scheduling.run.ai/v2alpha2",
        "kind": "PodGroup",
        "metadata": {"name": "g"},
        "spec": {"queue": "q"},
    }
    spec = {"schedulerName": "kai-scheduler", "containers": []}
    pods = [POD.new(name, annotations={"pod-group-name": "g"}, spec=spec) for name in ("a", "b")]

    sites = read((EXAMPLES / "kai" / "queues.yaml").read_text(), [*pods, group]).sites

    assert {
        name: [[manifest.name for manifest in job.manifests] for job in site.jobs] for name, site in sites.items()
    } == {"kai": [["g", "a", "b"]]}


def test_an_expectation_must_name_a_job(read):
    with pytest.raises(BadInput, match="there is no job 'pretrian'; did you mean 'pretrain'"):
        read(jobs=[JOB], expect={"pretrian": "wait"})


def test_a_stack_that_leaves_the_site_out_is_refused(read):
    with pytest.raises(BadInput, match="the site is written for kueue"):
        read(stack="kai")


def test_a_cluster_queue_with_no_local_queue_gets_one_in_a_namespace_that_it_selects(read):
    queues = yaml.safe_dump_all(obj for obj in yaml.safe_load_all(QUEUES) if obj["kind"] != "LocalQueue")

    assert [queue.namespace for queue in read(queues).sites["kueue"].leaves] == ["research", "product", "serving"]


def test_nonsense_in_a_queue_is_left_for_the_cluster_to_refuse(read):
    site = read(
        QUEUES.replace("nominalQuota: 10,", "nominalQuota: [ten],").replace("flavors:", "flavors: 3\n      x:", 1)
    )

    assert site.sites["kueue"].by_name["research"].guarantee == 0


def test_nothing_of_a_job_is_pulled_or_run():
    job = yaml.safe_load(yaml.safe_dump(JOB))
    spec = job["spec"]["template"]["spec"]
    own = {
        "command": ["theirs"],
        "args": ["theirs"],
        "lifecycle": "theirs",
        "livenessProbe": "theirs",
        "env": ["theirs"],
    }
    spec["containers"][0] |= own | {"image": "theirs"}
    spec |= {"initContainers": [own | {"name": "init", "image": "theirs"}], "volumes": [{"name": "theirs"}]}

    made = given.harmless(job, "ours", {"a": "b"})

    assert "theirs" not in str(made)
    assert made["spec"]["template"]["spec"]["containers"][0]["resources"] == spec["containers"][0]["resources"]


def job_names(request):
    return sorted(job.manifests[-1].name for job in request.sites["kueue"].jobs)


def named(name, **metadata):
    return JOB | {"metadata": JOB["metadata"] | {"name": name} | metadata}


def test_a_folder_is_read_whatever_the_case_of_a_suffix_and_through_links(read, tmp_path):
    for folder in ("queues", "elsewhere"):
        (tmp_path / folder).mkdir()
    (tmp_path / "queues" / "B.YAML").write_text(yaml.safe_dump(named("upper")))
    (tmp_path / "queues" / "job.yaml.j2").write_text("{{ name }}")
    (tmp_path / "elsewhere" / "job.yml").write_text(yaml.safe_dump(named("linked")))
    (tmp_path / "queues" / "link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere" / "loop").symlink_to(tmp_path / "queues")

    request = read()

    assert job_names(request) == ["linked", "upper"]
    assert request.site_files.ignored == [str(tmp_path / "queues" / "job.yaml.j2")]


def test_a_folder_that_cannot_be_read_is_named(read, tmp_path, monkeypatch):
    (tmp_path / "queues" / "locked").mkdir(parents=True)
    scandir = os.scandir

    def deny(path):  # a folder's mode does not stop root
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", str(path))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", deny)

    with pytest.raises(BadInput, match="locked: Permission denied"):
        read()


def test_an_empty_file_is_named(read, tmp_path):
    (tmp_path / "queues").mkdir()
    (tmp_path / "queues" / "jobs.yaml").write_text("# all gone\n")

    assert read().site_files.empty == [str(tmp_path / "queues" / "jobs.yaml")]
    with pytest.raises(BadInput, match=r"the site has no object: .*jobs\.yaml"):
        read("")


def test_an_owned_object_is_left_out_only_if_its_owner_is_in_the_site(read):
    def owned(name, owner):
        return named(name, uid=name, ownerReferences=[{"uid": owner}])

    jobs = [named("owner", uid="owner"), owned("child", "owner"), owned("stray", "absent"), owned("loop", "loop")]

    assert job_names(read(jobs=jobs)) == ["loop", "owner", "stray"]


def test_aliases_of_a_long_text_are_refused_by_their_size(read):
    with pytest.raises(BadInput, match="with its aliases expanded"):
        read(f"a: &long {'x' * 300_000}\nb: [{'*long, ' * 20_000}]")


def test_a_change_of_a_job_shows_none_of_its_environment_or_arguments(read):
    def with_secret(secret, quota):
        job = yaml.safe_load(yaml.safe_dump(JOB))
        job["spec"]["entrypoint"] = f"train {secret}"
        job["spec"]["template"]["metadata"] = {"annotations": {"example.com/note": secret}}
        own = {"env": [{"name": "LOGIN", "value": secret}], "args": ["--hook", secret]}
        job["spec"]["template"]["spec"]["containers"][0] |= own
        return read(QUEUES.replace("Quota: 10", f"Quota: {quota}"), [job])

    lines = site_differences(with_secret("swordfish", 10), with_secret("hunter", 9))

    assert not [line for line in lines if "swordfish" in line or "hunter" in line]
    assert sum("<hidden " in line for line in lines) == 4
    assert [line for line in lines if line.endswith("nominalQuota: 10 -> 9")]
