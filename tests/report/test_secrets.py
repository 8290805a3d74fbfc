import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from gpu_conformance import text
from gpu_conformance.disclosure import Disclosure
from gpu_conformance.report.scrub import scrubbed

PAIR = {"name": "NGC_API_KEY", "value": "s3cr3t words"}
ENV = [{"name": "LEVEL", "value": "debug"}, PAIR, {"name": "MODE", "value": "fast"}]
REVERSED = [dict(reversed(variable.items())) for variable in ENV]


@pytest.mark.parametrize(
    "written",
    [
        *(write(env) for env in (ENV, REVERSED) for write in (json.dumps, repr)),
        json.dumps(json.dumps(ENV)),
        yaml.safe_dump(ENV, default_style='"'),
        yaml.safe_dump(ENV),
        yaml.safe_dump(REVERSED, sort_keys=False),
        '[{Name:"LEVEL", Value:"debug"} {Name:"NGC_API_KEY", Value:"s3cr3t words"} {Name:"MODE", Value:"fast"}]',
        "LEVEL=debug NGC_API_KEY=s3cr3t MODE=fast",
    ],
)
def test_the_value_beside_a_secret_name_is_hidden_and_its_neighbours_are_not(written):
    shown = scrubbed(written)

    assert [word for word in ("s3cr3t", "words", "debug", "fast") if word in shown] == ["debug", "fast"]


def test_in_an_object_a_value_of_several_lines_is_hidden():
    assert scrubbed({"env": [PAIR | {"value": "a\nb"}]}) == {"env": [PAIR | {"value": "<redacted>"}]}


def test_a_secret_of_the_users_values_is_hidden_wherever_it_turns_up():
    Disclosure().learn({"driver": {"env": [PAIR]}, "db": {"password": "tr0ub4dor", "existingSecret": "db-login"}})

    assert scrubbed("s3cr3t words, tr0ub4dor, db-login") == "<redacted>, <redacted>, db-login"


@pytest.mark.parametrize(
    "place",
    [
        *(
            lambda secret, key=key: {key: secret}
            for key in ("clientSecret", "client_secret", "secret", "webhookSecret")
        ),
        lambda secret: {"podAnnotations": {"example.com/webhook-secret": secret}},
        lambda secret: {"extraArgs": ["--api-key", secret]},
        lambda secret: {"extraArgs": [f"--api-key={secret}"]},
        lambda secret: {"driver": {"env": [{"name": "PROXY_PASS", "value": secret}]}},
        lambda secret: {"config": f"login:\n  password: {secret}\n"},
    ],
)
@pytest.mark.parametrize("secret", ["Zq8-unusual", "gang", "1234"], ids=["odd", "a word of the chart", "a number"])
def test_a_value_under_a_secret_name_is_private_however_it_looks(place, secret):
    disclosure = Disclosure({"gang"})

    assert secret not in json.dumps([disclosure.masked(place(secret)), disclosure.pruned(place(secret))])


@settings(derandomize=True, database=None)
@given(st.lists(st.from_regex(r"[a-z]{1,6}x", fullmatch=True), min_size=1, max_size=4), st.booleans())
def test_an_unknown_text_is_private_under_any_name(keys, is_in_a_list):
    values = ["--flag", "Zq8-unusual"] if is_in_a_list else "Zq8-unusual"
    for key in keys:
        values = {key: values, "count": 3, "on": True, "timeout": "5m"}

    masked, pruned = Disclosure().masked(values), Disclosure().pruned(values)

    assert "Zq8" not in json.dumps([masked, pruned])
    assert "--flag" not in json.dumps(pruned)
    assert [masked[key] for key in ("count", "on", "timeout")] == [3, True, "5m"]


def test_a_secret_that_equals_a_name_of_the_suite_changes_no_result(make_case, make_run):
    text.hide_everywhere(["volcano", "failed", "GANG-002"])
    run = make_run(make_case("GANG-002", "failed", component="volcano", message="volcano is the key"))

    clean = scrubbed(run)

    assert (clean.cases[0].name, clean.verdict("volcano")) == ("GANG-002-volcano", "not-conformant")
    assert clean.cases[0].message == "<redacted> is the key"


@pytest.mark.parametrize(
    "harmless", ["secretName: webhook-cert", "key: nvidia.com/gpu\nvalue: present", "topologyKey: a-zone"]
)
def test_names_of_secrets_and_keys_of_labels_stay(harmless):
    assert scrubbed(harmless) == harmless
