"""The rule `clear-refusal`: a chart that does not take a value says what is wrong with that value."""

import re
from dataclasses import dataclass

from gpu_conformance.model.violations import Observation, Violation, as_facts

RULE = "clear-refusal"
_OWN_MISTAKES = {
    "renders text as a number": r"expected string, got .*Value:\d|of type string: .(integer|number)|unmarshal number",
    "has a template that fails": r"nil pointer evaluating|wrong type for value|index out of range",
    "renders invalid YAML": r"YAML parse error",
}
_REFUSAL = re.compile(r"execution error at|is invalid|no matches for kind|don't meet the specifications of the schema")


@dataclass(frozen=True)
class RefusalSeen(Observation):
    component: str
    field: str
    change: str
    output: str  # of Helm, or of the API server

    def violations(self) -> list[Violation]:
        found = []
        for mistake, pattern in _OWN_MISTAKES.items():
            for line in [line for line in self.output.splitlines() if re.search(pattern, line)][:1]:
                message = f"with {self.change}, the chart of {self.component} {mistake}: {line.strip()[:400]}"
                facts = as_facts({"field": self.field, "mistake": mistake})
                found.append(Violation(RULE, (self.component,), message, facts))
        return found


def is_refusal(output: str) -> bool:
    return bool(_REFUSAL.search(output))
