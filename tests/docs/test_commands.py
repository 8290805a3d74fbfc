"""The real parsers accept the commands in the docs, and the commands that need no cluster work."""

import argparse
import pkgutil
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from gpu_conformance.cli.main import COMMANDS, main
from gpu_conformance.deployment.plan import Request
from gpu_conformance.errors import BadInput
from gpu_conformance.layout import DATA

RELEASED = DATA / "tests" / "released"
INPUTS = {
    "old/report.json": "09f3cf8/report.json",
    "new/report.json": "09f3cf8/report.json",
    "reports/report.json": "09f3cf8/report.json",
    "reports/shuffled/report.json": "09f3cf8/report.json",
    "prod.json": "a3f0203/snapshot.json",
}
"""The stored files that stand in for the paths in the docs."""
EXAMPLE_PLUGINS = {"packing"}
EXAMPLE_SITE = DATA / "examples" / "sites" / "kueue" / "settings.yaml"


class Parsed(BaseException):
    """Stops a program once it has parsed its arguments."""


def commands_in(script):
    """Returns the words of each command that runs the suite, pytest or make."""
    commands = []
    for line in script.replace("\\\n", " ").splitlines():
        words = shlex.split(line.rpartition(" | ")[2], comments=True)
        while words and "=" in words[0]:  # environment variables
            del words[0]
        if words and Path(words[0]).name in ("gpu-conformance", "pytest", "make", "python"):
            commands.append([Path(words[0]).name, *words[1:]])
    return commands


def parse_only(program):
    """Runs a program until argparse returns. Returns the options, and the arguments that it would pass to pytest."""

    def stop_after(name):
        def parse(parser, *arguments):
            with mock.patch.multiple(argparse.ArgumentParser, **originals):  # these methods call each other
                result = originals[name](parser, *arguments)
            raise Parsed(*result) if name == "parse_known_args" else Parsed(result, [])

        return parse

    names = ("parse_args", "parse_known_args", "parse_intermixed_args")
    originals = {name: getattr(argparse.ArgumentParser, name) for name in names}
    patch = mock.patch.multiple(argparse.ArgumentParser, **{name: stop_after(name) for name in names})
    with patch, pytest.raises(Parsed) as parsed:
        program()
    return parsed.value.args


def parse_with_pytest(arguments):
    class Stop:
        option = None

        @pytest.hookimpl(tryfirst=True)
        def pytest_cmdline_main(self, config):
            self.option = config.option
            return 0

    stop = Stop()
    assert pytest.main(["--noconftest", *arguments], plugins=[stop]) == 0, arguments
    option = stop.option
    stack = None if option.stack in EXAMPLE_PLUGINS else option.stack
    settings = EXAMPLE_SITE if option.gpu_profile == "site" else None
    Request.read(option.target, stack, settings, option.gpu_profile, option.gpu_devices, option.gpu_configuration)


def parse(words):
    match words:
        case ["make", *arguments]:
            made = subprocess.run(["make", "-ns", *arguments], cwd=DATA, capture_output=True, text=True, check=True)
            for command in commands_in(made.stdout):
                parse(command)
        case ["python", "-m", "pip" | "venv", *_]:
            pass
        case ["python", "-m", module, *arguments]:
            with mock.patch.object(sys, "argv", [module, *arguments]):
                parse_only(lambda: runpy.run_module(module, run_name="__main__"))
        case ["pytest", *arguments] | ["gpu-conformance", "run", *arguments]:
            parse_with_pytest(arguments)
        case ["gpu-conformance", command, *arguments]:
            main_of = pkgutil.resolve_name(f"gpu_conformance.cli.{COMMANDS[command][0]}")
            options, rest = parse_only(lambda: main_of(arguments))
            for name in ("stack", "baseline", "candidate"):
                if stack := getattr(options, name, None):
                    Request.read("embedded", stack, None)
            if rest:
                parse_with_pytest(rest)
        case _:
            pytest.fail(f"no parser is known for {shlex.join(words)}")


@pytest.fixture
def commands(code_blocks):
    return commands_in("\n".join(code_blocks("sh")))


@pytest.mark.filterwarnings("ignore:.*found in sys.modules:RuntimeWarning")
def test_every_command_parses(commands):
    for words in commands:
        print(shlex.join(words))
        parse(words)


@pytest.mark.parametrize(
    "mistake",
    [
        "gpu-conformance run --stak kueue",
        "gpu-conformance run --profile gangs",
        "gpu-conformance qualify --baseline kai --profil site",
        "gpu-conformance up --stack kueu",
        "make conformanc",
        "make proof ARGS='--setings x'",
    ],
)
def test_a_mistake_does_not_parse(mistake):
    with pytest.raises((AssertionError, BadInput, SystemExit, subprocess.CalledProcessError)):
        parse(shlex.split(mistake))


def test_the_commands_that_read_only_files_work(commands, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    histories = {words[2]: "09f3cf8/history.jsonl" for words in commands if words[1] == "judge"}
    for name, stored in (INPUTS | histories).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(RELEASED / stored, name)
    runnable = [
        words[1:] for words in commands if words[1] in ("compare", "judge") or words[1:3] == ["diagnose", "prod.json"]
    ]

    for arguments in runnable:
        assert main(arguments) in (0, 1), arguments
        assert capsys.readouterr().out
    assert {arguments[0] for arguments in runnable} == {"compare", "judge", "diagnose"}
