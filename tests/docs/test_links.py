"""The pages refer only to files, headings and checks that exist."""

import re

from gpu_conformance.checks import catalogue


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def test_links_lead_somewhere(pages):
    broken = []
    for page, text in pages.items():
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", text):
            file, _, anchor = link.partition("#")
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")

    assert not broken


def test_pages_name_only_checks_that_exist(pages):
    ids = {check.id for check in catalogue()}
    families = "|".join({check_id.partition("-")[0] for check_id in ids})

    assert set(re.findall(rf"\b(?:{families})-\d{{3}}\b", "".join(pages.values()))) <= ids
