"""`gpu-conformance run` and `explore`: the same runs as `pytest` in a checkout, from any folder."""

import argparse
import functools
from pathlib import Path

import pytest

from gpu_conformance.cli.options import local_parser
from gpu_conformance.layout import DATA
from gpu_conformance.plugin.options import add_options, replaces_its_input
from gpu_conformance.profiles import PROFILES


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> None:
    """Defaults to the built-in suites, early enough that a conftest.py in the user's folder is not loaded."""
    if not early_config.known_args_namespace.file_or_dir:
        early_config.known_args_namespace.file_or_dir = [str(DATA / "suites")]
        args += [str(DATA / "suites"), "--default-path"]


def main(argv: list[str]) -> int:
    if {"-h", "--help"} & set(argv):
        _parser().print_help()
        return 0
    peek = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    peek.add_argument("--report-dir", nargs="?", type=Path, default=Path("reports"), const=Path("reports"))
    peek.add_argument("--dry-run", "--collect-only", "--co", dest="is_listing", action="store_true")
    peek.add_argument("--remaining", nargs="?", type=Path)
    options, _ = peek.parse_known_args(argv)
    place = ["-c", str(DATA / "pytest.ini"), f"--rootdir={DATA}", "-o", f"cache_dir={Path.cwd() / '.pytest_cache'}"]
    # They are named with -p so that xdist's workers load them too. pytest warns that they are imported already.
    plugins = ["-p", "gpu_conformance.plugin", "-p", __name__, "-W", "ignore::pytest.PytestAssertRewriteWarning"]
    report = options.report_dir / "report.json"
    before = _written_at(report)
    code = int(pytest.main([*place, *plugins, *argv]))
    # pytest rejects an unknown option before the plugin starts, which would leave the last report in place.
    is_stale = before and _written_at(report) == before and not options.is_listing and not replaces_its_input(options)
    if code == pytest.ExitCode.USAGE_ERROR and is_stale:
        from gpu_conformance.plugin.results import report_refusal

        report_refusal(options.report_dir, "auto", "pytest refused its arguments")
    return code


def _written_at(file: Path) -> int:
    try:
        return file.stat().st_mtime_ns
    except OSError:
        return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gpu-conformance run",
        usage="%(prog)s [OPTIONS] [PATH ...]",
        description="Runs the suite's checks, or those in the PATHs. It takes all of pytest's options too.",
        epilog=f"profiles: {', '.join(PROFILES)}",
        formatter_class=functools.partial(argparse.HelpFormatter, max_help_position=30),
    )
    add_options(parser.add_argument)
    parser.add_argument("-k", metavar="EXPRESSION", help="only the cases whose names match, such as GANG-002-kai")
    parser.add_argument("-m", metavar="MARKER", help="smoke, read_only or scale")
    parser.add_argument("-n", metavar="WORKERS", help="0 for none (default: to suit the machine)")
    parser.add_argument("--collect-only", "--co", action="store_true", help="list the cases, and start nothing")
    return parser


def explore(argv: list[str]) -> int:
    parser = local_parser("explore", "Runs episodes of random operations, and shrinks each failure to a few steps.")
    parser.allow_abbrev, parser.epilog = False, "Other options, such as -k and -n, go to pytest."
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="the first seed (default: 1)")
    parser.add_argument("--minutes", type=float, metavar="M", help="keep starting episodes (default: run three seeds)")
    parser.add_argument("--steps", type=int, default=30, metavar="N", help="steps in each episode (default: 30)")
    parser.add_argument("--configuration", metavar="NAME,...", help="the configurations of the components")
    parser.add_argument("--devices", metavar="NAME,...", help="the device schemes")
    parser.add_argument(
        "--report-dir", type=Path, metavar="DIR", help="for the report and findings/ (default: reports)"
    )
    options, rest = parser.parse_known_args(argv)
    arguments = ["-m", "explore"]
    for name, value in vars(options).items():
        if value is not None:
            prefix = "explore-" if name in ("seed", "minutes", "steps") else ""
            arguments.append(f"--{prefix}{name.replace('_', '-')}={value}")
    return main([*arguments, *rest])
