"""The sets of nodes give the answers of a loop over the nodes."""

from collections import Counter

from diagnose_objects import RESERVED, TOLERATION, cluster, node, pod
from hypothesis import given, settings
from hypothesis import strategies as st

from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.capacity import Capacity
from gpu_conformance.diagnose.view import View

VALUES = st.sampled_from("123")
LABELS = st.dictionaries(st.sampled_from("ab"), VALUES)
OPERATORS = st.sampled_from(["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"])
EXPRESSIONS = st.fixed_dictionaries(
    {"key": st.sampled_from("ab"), "operator": OPERATORS, "values": st.lists(VALUES, min_size=1, max_size=2)}
)
NODES = st.lists(st.tuples(LABELS, st.booleans(), st.booleans(), st.integers(0, 8), st.integers(0, 64)), max_size=6)


def matches(labels, expression):
    value, values = labels.get(expression["key"]), expression["values"]
    bound = int("".join(values))
    return {
        "In": value in values,
        "NotIn": value not in values,
        "Exists": value is not None,
        "DoesNotExist": value is None,
        "Gt": value is not None and int(value) > bound,
        "Lt": value is not None and int(value) < bound,
    }[expression["operator"]]


def obstacle(labels, is_tainted, is_ready, selector, terms):
    for key, value in selector.items():
        if labels.get(key) != value:
            return f"selector {key}={value}"
    if terms and not any(all(matches(labels, expression) for expression in term) for term in terms):
        return "required node affinity"
    if is_tainted:
        return "taint dedicated=training:NoExecute"
    return "" if is_ready else "the node not being Ready"


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(NODES, LABELS, st.lists(st.lists(EXPRESSIONS, max_size=2), max_size=2), st.integers(1, 4), st.integers(1, 40))
def test_room_is_the_sum_over_the_nodes_that_a_pod_may_use(nodes, selector, terms, gpus, cpu):
    required = {"nodeSelectorTerms": [{"matchExpressions": term} for term in terms]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}
    items = [pod("p", gpus, limits={"cpu": cpu}, spec={"nodeSelector": selector, "affinity": affinity})]
    for at, (labels, is_tainted, is_ready, used, used_cpu) in enumerate(nodes):
        items.append(node(f"n{at}", labels=labels, taints=[RESERVED] if is_tainted else [], ready=is_ready))
        items.append(pod(f"on-{at}", used, f"n{at}", limits={"cpu": used_cpu}, spec={"tolerations": [TOLERATION]}))
    view = View(cluster(*items))
    waiting = view.get(types.POD, "p", "team")

    room = Capacity(view).room(waiting)

    reasons = [obstacle(*drawn[:3], selector, terms) for drawn in nodes]
    fits = {f"n{at}": min((8 - n[3]) // gpus, (64 - n[4]) // cpu) for at, n in enumerate(nodes) if not reasons[at]}
    assert (room.nodes, room.now, room.ever) == (len(fits), sum(fits.values()), len(fits) * (8 // gpus))
    assert list(room.open_nodes()) == [name for name, count in fits.items() if count]
    assert room.obstacles <= Counter(reasons) and (room.nodes or room.obstacles or not nodes)
