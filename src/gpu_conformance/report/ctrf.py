"""Writes and reads report.json, which is in the Common Test Report Format (https://ctrf.io).

CTRF has places of its own for a few fields of a `Run` and a `Case`. All their other fields are under `extra`.
"""

import json
from collections import Counter
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, TypeAdapter, ValidationError, ValidationInfo, field_validator

from gpu_conformance.errors import BadInput
from gpu_conformance.model.results import Case, Many, Run, Status
from gpu_conformance.report.actions import actions_of
from gpu_conformance.report.outcome import verdict_of
from gpu_conformance.report.signoff import SignOff, sign_off_of
from gpu_conformance.text import decode, read_at_most

FORMAT = 1
TOOL = "gpu-conformance"
_CASE, _RUN = TypeAdapter(Case), TypeAdapter(Run)
_WRITTEN_WITH_DEFAULTS = {"known_defect", "waiver", "timeline", "queues"}
"""A case that has one of these gets all its fields. Elsewhere in a case, fields at their default are left out."""
MAX_BYTES = 64 * 2**20
MAX_COLLECTIONS = 1_000_000


class _Attachment(BaseModel):
    name: str
    path: str


class _Test(BaseModel, allow_inf_nan=False):
    status: Status
    message: str = ""
    trace: str = ""
    attachments: Many[_Attachment] = ()
    case: Case = Field(alias="extra")

    @field_validator("case", mode="before")
    @classmethod
    def _add_ctrf_fields(cls, extra: object, info: ValidationInfo) -> object:
        if not isinstance(extra, dict):
            return extra
        evidence = {attachment.name: attachment.path for attachment in info.data.get("attachments", ())}
        return {"subject": "", "requirement": "", **extra, **info.data, "evidence": evidence}


class _Results(BaseModel, allow_inf_nan=False):
    tests: Many[_Test]
    run: Run = Field(alias="extra")

    @field_validator("run", mode="before")
    @classmethod
    def _add_cases(cls, extra: dict[str, object], info: ValidationInfo) -> object:
        return {"start": 0, "stop": 0, **extra, "cases": [test.case for test in info.data.get("tests", ())]}


def render(run: Run) -> str:
    counts, verdict = Counter[str](case.status for case in run.cases), verdict_of(run)
    actions = actions_of(run, verdict)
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
        "actions": [{"severity": action.severity, "text": action.text, "cases": action.cases} for action in actions],
        "rules_in_force": run.rules_in_force,
        **_RUN.dump_python(run, mode="json", exclude={"cases", "cluster", *(() if run.shard else ["shard"])}),
    }
    for name, component in extra["components"].items():
        component |= {"verdict": run.verdict(name), "profiles": run.profiles(name)}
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
    """Returns one entry of `results.tests`, made only of JSON's own types."""
    # No warnings: a user's check may give a list for a tuple. It is validated when it is read.
    extra = _CASE.dump_python(case, mode="json", warnings=False, exclude={"evidence"}, exclude_defaults=True)
    in_full = {"counts", "seconds", *_WRITTEN_WITH_DEFAULTS.intersection(extra)}
    extra |= _CASE.dump_python(case, mode="json", warnings=False, include=in_full)
    test = {
        "name": case.name,
        **{key: extra.pop(key) for key in ("status", "message", "trace") if key in extra},
        "duration": round(case.seconds * 1000),
        "suite": [case.component, case.subject] if case.subject else [case.component],
    }
    if case.evidence:
        files = case.evidence.items()
        test["attachments"] = [{"name": title, "contentType": "text/plain", "path": file} for title, file in files]
    return test | {"extra": extra}


def case_from_json(test: dict[str, Any]) -> Case:
    return _Test.model_validate(test).case


def read(path: Path) -> Run:
    """Returns the run in a report.json, ignoring unknown fields. Raises BadInput for any other file."""
    results = _results_of(path, _load_json(path))
    try:
        return _Results.model_validate(results).run
    except ValidationError as error:
        first = error.errors(include_url=False, include_input=False)[0]
        place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
        problem = "Input should be an object" if first["type"] in ("model_type", "dataclass_type") else first["msg"]
        raise BadInput(f"{path}: damaged report: results{place}: {problem}") from None


def _results_of(path: Path, document: object) -> object:
    match document:
        case {"results": {"extra": {"format": int(number)}}} if number > FORMAT:
            raise BadInput(f"{path}: format {number} is newer than this release reads ({FORMAT}); upgrade {TOOL}")
        case {"results": {"extra": {"format": number}} as results}:
            if number != FORMAT or isinstance(number, bool):
                raise BadInput(f"{path}: not a {TOOL} report: results.extra.format is not the number {FORMAT}")
            return results
        case {"results": {"tool": {"name": str(tool)}}} if tool != TOOL:
            raise BadInput(f"{path}: not a {TOOL} report: it was written by {tool[:60]!r}")
    raise BadInput(f"{path}: not a {TOOL} report: it has no results.extra.format")


def _load_json(path: Path) -> object:
    too_large = f"too large for a report (over {MAX_BYTES // 2**20} MiB)"
    data = read_at_most(path, MAX_BYTES, too_large=too_large, unreadable="cannot be read: ")
    if data.count(b"{") + data.count(b"[") > MAX_COLLECTIONS:
        raise BadInput(f"{path}: too large for a report (over {MAX_COLLECTIONS:,} objects and lists)")
    text = decode(data).rstrip()
    if not text:
        raise BadInput(f"{path}: the file is empty")
    try:
        return json.loads(text)
    except RecursionError:
        raise BadInput(f"{path}: nested too deeply to be a report") from None
    except json.JSONDecodeError as error:
        rest, problem = text[error.pos :], f"broken JSON at line {error.lineno}, column {error.colno}: {error.msg}"
        ends_inside_a_token = error.msg != "Extra data" and not any(sign in rest for sign in "\n,}]")
        if not text.lstrip().startswith("{"):
            problem = "not a gpu-conformance report: it is not JSON in UTF-8; give the report.json of a run"
        elif ends_inside_a_token or error.msg.startswith("Unterminated string"):
            problem = f"the report is cut short at line {error.lineno}; copy it again, or repeat the run"
        raise BadInput(f"{path}: {problem}") from None
    except ValueError:
        raise BadInput(f"{path}: holds a number that is too long") from None
