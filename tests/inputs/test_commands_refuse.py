"""Bad input stops a command with one line, before anything starts."""

from importlib.metadata import version

import pytest

from gpu_conformance.cli.main import main


def assert_one_line(user, outcome, code, cause):
    (line,) = outcome.output.strip().splitlines()
    assert cause in line
    assert outcome.code == code
    assert not user.state.exists()


@pytest.mark.parametrize(("command", "code"), [("run", 4), ("up", 2), ("pull", 2)])
def test_unknown_settings_key(user, command, code):
    file = user.write("wrong.yaml", "time_scale: 1\nmiror: 127.0.0.1:1\n")

    outcome = user.command(command, "--settings", file)

    assert_one_line(user, outcome, code, f"{file}:2: unknown key 'miror'; did you mean 'mirror'?")


def test_unknown_component(user):
    assert_one_line(user, user.run("--stack", "keue"), 4, "unknown component 'keue'; did you mean 'kueue'?")


def test_kubeconfig_is_refused_for_a_local_target(user):
    assert_one_line(user, user.run("--kubeconfig", "config"), 4, "--kubeconfig is only for --target existing")


def test_up_does_not_overwrite_a_file_of_the_user(user):
    file = user.write("config", "mine\n")

    outcome = user.command("up", "--stack", "kubernetes", "--write-kubeconfig", file)

    assert_one_line(user, outcome, 2, "was not written by this command")
    assert file.read_text() == "mine\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "pool: {tolerations: [{key: team, operator: Exist}]}",
            "tolerations.0.operator: unknown value 'Exist'; did you",
        ),
        ("pool: {tolerations: [{key: team, efect: NoSchedule}]}", "did you mean 'effect'"),
        ("pool: {tolerations: [{key: a, operator: Exists, value: b}]}", "tolerations.0: `operator: Exists` takes no"),
        ("pool: {tolerations: [{value: b}]}", "with no `key`, it needs `operator: Exists`"),
        ("pool: {tolerations: [{key: a, tolerationSeconds: 5}]}", "needs `effect: NoExecute`"),
        ("pool: {tolerations: [{key: a team}]}", "'a team' does not have the form of a Kubernetes label"),
        ("pool: {nodes: [{taints: [{key: a, value: 'b=c', effect: NoSchedule}]}]}", "taints.0.value: 'b=c' does not"),
        ("pool: {nodes: [{taints: [&a {key: a, effect: NoSchedule}, *a]}]}", "two taints have the same key and effect"),
        ("pool: {nodes: [{memory: 2 TB}]}", "'2 TB' is not an amount"),
        ("pool: {nodes: [{labels: {kubernetes.io/hostname: a}}]}", "the suite sets the label"),
        ("site: {queues: queues.yaml}", "site.queues: expected a list"),
        ("time_scale: !!bool maybe", "a value does not fit its !!tag"),
        ("time_scale: !!timestamp soon", "a value does not fit its !!tag"),
        ("waivers: [{case: A-1-kai}]", "waivers.0.reason: Field required"),
        ("waivers: [{case: A-1-kai, reason: why, until: 31/01/2027}]", "waivers.0.until: Input should be a valid date"),
    ],
)
def test_settings_that_would_get_a_component_blamed_or_crash(user, text, cause):
    assert_one_line(user, user.run("--settings", user.write("wrong.yaml", text)), 4, cause)


def test_qualify_into_a_folder_that_is_a_file(user):
    folder = user.write("file", "") / "x"

    outcome = user.command("qualify", "--baseline=kubernetes", "--candidate=kubernetes", "--report-dir", folder)

    assert_one_line(user, outcome, 2, "Not a directory")


def test_qualify_with_one_stack_for_both_sides(user):
    outcome = user.command("qualify", "--stack", "kueue=v0.17.8", "--candidate=kueue=v0.19.2")

    assert_one_line(user, outcome, 2, "name them with --baseline and --candidate")


def test_version_and_help(capsys):
    assert (main(["--version"]), capsys.readouterr().out) == (0, f"gpu-conformance {version('gpu-conformance')}\n")

    assert main(["run", "--help"]) == 0

    text = capsys.readouterr().out
    assert len(text.splitlines()) < 45
    assert all(option in text for option in ("--target", "--profile", "--disruptive", "-k"))
