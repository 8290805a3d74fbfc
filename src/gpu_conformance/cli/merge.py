"""`gpu-conformance merge FOLDER... --report-dir DIR`."""

from collections.abc import Sequence
from pathlib import Path

from gpu_conformance.adapter.registry import adapters
from gpu_conformance.cli.options import new_parser
from gpu_conformance.report import files, markdown, merge, shard_files, terminal
from gpu_conformance.report.folder import ReportFolder
from gpu_conformance.report.outcome import verdict_of


def main(argv: Sequence[str]) -> int:
    description = "Joins the reports of `run --shard I/N` into the report that a single run would give."
    epilog = "Exits 0 if the whole run passed, 1 if it failed or a shard is missing, and 2 for bad input."
    parser = new_parser("merge", description, epilog)
    parser.add_argument("folders", metavar="FOLDER", nargs="+", type=Path, help="a shard's report folder")
    parser.add_argument("--report-dir", type=Path, default=Path("reports"), metavar="DIR", help="default: reports")
    options = parser.parse_args(argv)
    parts, order = merge.read_parts(list(shard_files.find_reports(options.folders))), list(adapters())
    shard_files.refuse_overlap(parts, options.report_dir)
    merge.merged(parts, order)  # so that a refusal comes before the output folder changes
    with (output := ReportFolder(options.report_dir)).claimed():
        run = merge.merged([shard_files.copy_files(part, output) for part in parts], order)
        files.write_allure_environment(output, run.target, run.gpus, run.components)
        files.write_final(run, output.path)
    markdown.publish(markdown.render(run))
    terminal.show(
        lambda width, colour: f"{terminal.summary(run, width, colour)}\n\nReport: {output.path / 'index.html'}"
    )
    return verdict_of(run).exit_code
