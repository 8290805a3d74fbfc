"""report.json: a run in the Common Test Report Format (https://ctrf.io), and back."""

import json
from collections import Counter
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from gpu_conformance.errors import BadInput
from gpu_conformance.model.results import Case, ComponentInfo, Run, Timeline
from gpu_conformance.report import format1, jsonfile
from gpu_conformance.report.actions import actions_of
from gpu_conformance.report.outcome import verdict_of
from gpu_conformance.report.signoff import SignOff, sign_off_of

FORMAT = 1
TOOL = "gpu-conformance"


def render(run: Run) -> str:
    counts, verdict = Counter[str](case.status for case in run.cases), verdict_of(run)
    summary = {
        "tests": len(run.cases),
        **{status: counts[status] for status in ("passed", "failed", "skipped", "pending", "other")},
        "start": round(run.start * 1000),
        "stop": round(run.stop * 1000),
    }
    extra = {
        "format": FORMAT,
        "passed": verdict.has_passed,
        "result": verdict.result,
        "not_shown": [{"subject": item.subject, "reason": item.reason} for item in verdict.not_shown],
        "actions": [
            {"severity": action.severity, "text": action.text, "cases": action.cases}
            for action in actions_of(run, verdict)
        ],
        "target": run.target,
        "gpus": run.gpus,
        "components": {
            name: asdict(info) | {"verdict": run.verdict(name), "profiles": run.profiles(name)}
            for name, info in run.components.items()
        },
        "start": run.start,
        "stop": run.stop,
        "unrun": run.unrun,
        "unrun_by_profile": run.unrun_by_profile,
        "problems": run.problems,
        "notes": run.notes,
        "plan": asdict(run.plan),
    }
    if run.cluster:
        is_accepted = verdict.has_passed and sign_off_of(run) is not None
        extra |= {"cluster": asdict(run.cluster), "accepted": is_accepted, "coverage": SignOff(run).coverage}
    results = {
        "tool": {"name": TOOL, "version": version(TOOL)},
        "summary": summary,
        "extra": extra,
        "tests": [case_to_json(case) for case in run.cases],
    }
    report = {"reportFormat": "CTRF", "specVersion": "0.0.0", "generatedBy": TOOL, "results": results}
    return json.dumps(report, indent=2) + "\n"


def case_to_json(case: Case) -> dict[str, Any]:
    """One entry of `results.tests`, made of JSON's own types only."""
    extra: dict[str, Any] = {
        "id": case.id,
        "component": case.component,
        "level": case.level,
        "subject": case.subject,
        "requirement": case.requirement,
        "counts": case.counts,
        "seconds": case.seconds,
    }
    extra |= _filled(
        profile=case.profile,
        suffix=case.suffix,
        excused=case.excused,
        waiver=case.waiver and json.loads(json.dumps(asdict(case.waiver), default=str)),
        rerun=case.rerun,
        known_defect=case.known_defect and asdict(case.known_defect),
        diagnosis=list(case.diagnosis),
        timeline=case.timeline and json.loads(json.dumps(asdict(case.timeline))),
        measurements=dict(case.measurements),
        devices=case.devices,
        nodes=case.nodes,
        configuration=case.configuration,
        not_enabled=case.not_enabled,
        required=case.required,
        title=case.title,
        supports=case.supports,
        queues=list(map(asdict, case.queues)),
        by_node=[_filled(**vars(each)) for each in case.by_node],
        violations=[asdict(each) | {"subjects": list(each.subjects)} for each in case.violations],
    )
    attachments = [{"name": title, "contentType": "text/plain", "path": file} for title, file in case.evidence.items()]
    return {
        "name": case.name,
        "status": case.status,
        "duration": round(case.seconds * 1000),
        "suite": [case.component, case.subject] if case.subject else [case.component],
        **_filled(message=case.message, trace=case.trace, attachments=attachments),
        "extra": extra,
    }


def case_from_json(test: dict[str, Any]) -> Case:
    return _case(format1.Test.model_validate(test))


def read(path: Path) -> Run:
    """The run that a report.json holds. Raises BadInput for any other file."""
    document = jsonfile.load(path)
    _check_format(path, document)
    try:
        return _run(format1.Report.model_validate(document).results)
    except ValidationError as error:
        first = error.errors(include_url=False, include_input=False)[0]
        place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
        problem = "Input should be an object" if first["type"] in ("model_type", "dataclass_type") else first["msg"]
        raise BadInput(f"{path}: damaged report: {place[1:]}: {problem}") from None


def _filled(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value}


def _check_format(path: Path, document: object) -> None:
    match document:
        case {"results": {"extra": {"format": int(number)}}} if number > FORMAT:
            raise BadInput(f"{path}: format {number} is newer than this release reads ({FORMAT}); upgrade {TOOL}")
        case {"results": {"extra": {"format": number}}}:
            if number != FORMAT or isinstance(number, bool):
                raise BadInput(f"{path}: not a {TOOL} report: results.extra.format is not the number {FORMAT}")
        case {"results": {"tool": {"name": str(tool)}}} if tool != TOOL:
            raise BadInput(f"{path}: not a {TOOL} report: it was written by {tool[:60]!r}")
        case _:
            raise BadInput(f"{path}: not a {TOOL} report: it has no results.extra.format")


def _case(test: format1.Test) -> Case:
    extra = test.extra
    return Case(
        id=extra.id,
        component=extra.component,
        level=extra.level,
        subject=extra.subject,
        requirement=extra.requirement,
        status=test.status,
        seconds=test.duration / 1000 if extra.seconds is None else extra.seconds,
        message=test.message or "",
        trace=test.trace or "",
        rerun=extra.rerun,
        counts=extra.counts,
        known_defect=extra.known_defect,
        diagnosis=extra.diagnosis,
        evidence={attachment.name: attachment.path for attachment in test.attachments},
        timeline=Timeline(**dict(extra.timeline)) if extra.timeline else None,
        measurements=extra.measurements,
        profile=extra.profile,
        suffix=extra.suffix,
        waiver=extra.waiver,
        excused=extra.excused,
        devices=extra.devices,
        nodes=extra.nodes,
        configuration=extra.configuration,
        not_enabled=extra.not_enabled,
        required=extra.required,
        title=extra.title,
        supports=extra.supports,
        queues=extra.queues,
        by_node=extra.by_node,
        violations=extra.violations,
    )


def _run(results: format1.Results) -> Run:
    extra = results.extra
    run = Run(
        target=extra.target,
        gpus=extra.gpus,
        start=results.summary.start / 1000 if extra.start is None else extra.start,
        stop=results.summary.stop / 1000 if extra.stop is None else extra.stop,
        components={
            name: ComponentInfo(
                part.version or "",
                part.source or "",
                part.digest,
                part.simulated,
                part.absent,
                part.notes,
                part.configurations,
            )
            for name, part in extra.components.items()
        },
        cases=tuple(_case(test) for test in results.tests),
        unrun=extra.unrun,
        problems=extra.problems,
        unrun_by_profile=extra.unrun_by_profile,
        notes=extra.notes,
        cluster=extra.cluster,
        plan=extra.plan,
    )
    stated = {name: part.verdict for name, part in extra.components.items() if part.verdict != run.verdict(name)}
    return replace(run, stated=stated)
