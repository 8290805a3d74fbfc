"""Writes a run's reports."""

import json
import uuid
from collections.abc import Mapping
from pathlib import Path

from gpu_conformance.model.results import ComponentInfo, Run
from gpu_conformance.report import ctrf, junit, markdown, page, summary
from gpu_conformance.report.folder import ALLURE_ENVIRONMENT, ALLURE_VERDICT, ReportFolder, replace_file
from gpu_conformance.report.outcome import verdict_of
from gpu_conformance.report.scrub import scrubbed
from gpu_conformance.report.signoff import CSV_FILE, SignOff


def write(run: Run, folder: Path) -> None:
    """Replaces each file atomically. The evidence files must be in the folder already."""
    run = scrubbed(run)
    replace_file(folder / "report.json", ctrf.render(run))
    replace_file(folder / "junit.xml", junit.render(run))
    replace_file(folder / "summary.md", markdown.render(run))
    if run.cluster:
        replace_file(folder / CSV_FILE, SignOff(run).as_csv())
    replace_file(folder / "index.html", page.for_run(run, folder))
    verdict = verdict_of(run)
    has_failure = any(case.status == "failed" and case.fails_run for case in run.cases)
    if run.plan.cases and not verdict.has_passed and not has_failure:
        # Allure knows only the cases that ran. Without this result, it would show an interrupted run in green.
        result = {"name": "GPU conformance: the whole run", "uuid": str(uuid.uuid4()), "status": "broken"}
        details = {"message": summary.headline(run, verdict)}
        replace_file(folder / ALLURE_VERDICT, json.dumps({**result, "statusDetails": details}))
    else:
        (folder / ALLURE_VERDICT).unlink(missing_ok=True)


def write_final(run: Run, folder: Path) -> None:
    """Also removes the result that this one replaces, if a case has passed or failed."""
    write(run, folder)
    if any(case.is_judged for case in run.cases):
        ReportFolder(folder).discard_previous()


def write_allure_environment(
    folder: ReportFolder, target: str, gpus: str, components: Mapping[str, ComponentInfo]
) -> None:
    facts = {"target": target, "gpus": gpus}
    facts |= {name: f"{info.version} ({info.source})".strip() for name, info in components.items()}
    folder.add(ALLURE_ENVIRONMENT, scrubbed("".join(f"{key}={value}\n" for key, value in facts.items())).encode())
