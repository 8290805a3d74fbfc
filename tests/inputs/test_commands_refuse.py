"""Bad input stops a command with one line, before anything starts."""

import pytest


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
