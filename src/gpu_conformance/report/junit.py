"""junit.xml: one test suite for each component."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from gpu_conformance.model.results import Case, Run
from gpu_conformance.model.verdict import THE_RUN
from gpu_conformance.report.outcome import verdict_of
from gpu_conformance.report.overview import ComponentResult, component_results, first_line
from gpu_conformance.report.scrub import scrubbed

_OUTCOMES = {"failed": "failure", "other": "error", "skipped": "skipped"}


def render(run: Run) -> str:
    run = scrubbed(run)
    root = Element("testsuites", name="gpu-conformance", time=f"{run.stop - run.start:.3f}")
    root.extend([_suite(run, result) for result in component_results(run)])
    cases = {case.name for case in run.cases}
    if others := [item for item in verdict_of(run).not_passed if item.subject not in cases]:
        # Without this suite, an interrupted run would look green to a CI system that reads only this file.
        suite = SubElement(root, "testsuite", name="run", time="0")
        for number, item in enumerate(others, 1):
            name = f"problem-{number}" if item.subject == THE_RUN else item.subject
            element = SubElement(suite, "testcase", classname="run", name=name, time="0")
            tag = "failure" if item.status == "failed" else "error"
            SubElement(element, tag, message=first_line(item.reason)).text = item.reason
    for element in (root, *root):
        for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    for suite in root:
        suite.set("skipped", str(len(suite.findall(".//skipped"))))
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _suite(run: Run, result: ComponentResult) -> Element:
    suite = Element("testsuite", name=result.name, time=f"{sum(case.seconds for case in result.cases):.3f}")
    facts = {"target": run.target, "gpus": run.gpus}
    facts |= {"version": result.info.version, "source": result.info.source, "verdict": result.verdict}
    properties = SubElement(suite, "properties")
    for name, value in facts.items():
        SubElement(properties, "property", name=name, value=value)
    suite.extend([_testcase(case) for case in result.cases])
    return suite


def _testcase(case: Case) -> Element:
    classname = f"{case.component}.{case.subject}" if case.subject else case.component
    element = Element("testcase", classname=classname, name=case.name, time=f"{case.seconds:.3f}")
    if case.excused:  # a CI system must not show red while the exit code is 0
        SubElement(element, "skipped", message=first_line(f"failed. {_excuse(case)}")).text = _details(case)
    elif case.status != "passed":
        tag = "error" if case.status == "skipped" and case.required else _OUTCOMES[case.status]
        SubElement(element, tag, message=first_line(case.message)).text = _details(case)
    return element


def _excuse(case: Case) -> str:
    if case.waiver:
        return f"Waived: {case.waiver.reason}"
    return f"Known defect {case.known_defect.id}: {case.known_defect.cause}" if case.known_defect else ""


def _details(case: Case) -> str:
    evidence = "\n".join(f"{title}: {file}" for title, file in case.evidence.items())
    rerun = f"Rerun: {case.rerun}" if case.rerun else ""
    parts = [case.requirement, case.message, _excuse(case), *case.diagnosis, case.trace, evidence, rerun]
    return "\n\n".join(filter(None, parts))
