"use strict";
// Filters the matrix, and the failures with it. Without scripts the page shows everything.
const byId = (id) => document.getElementById(id);
const rows = [...document.querySelectorAll("#matrix tbody tr")];
const allows = (filter, value) => ["", value].includes(byId(filter).value);

function matches(row, cell, words) {
  const { component } = cell.parentElement.dataset;
  const text = `${row.dataset.text} ${byId(cell.dataset.case)?.querySelector(".seen")?.textContent ?? cell.title}`;
  const haystack = `${row.dataset.check}-${component} ${text}`.toLowerCase();
  return (
    allows("component", component) &&
    allows("profile", row.dataset.profile) &&
    allows("subject", row.dataset.subject) &&
    allows("level", row.dataset.level) &&
    allows("result", cell.dataset.result) &&
    words.every((word) => haystack.includes(word))
  );
}

function filter() {
  const words = byId("text").value.toLowerCase().split(/\s+/);
  for (const column of document.querySelectorAll("#matrix [data-component]")) {
    column.hidden = !allows("component", column.dataset.component);
  }
  for (const row of rows) {
    row.hidden = true;
    for (const cell of row.querySelectorAll("[data-case]")) {
      const wanted = matches(row, cell, words);
      if (wanted) row.hidden = false;
      cell.classList.toggle("faded", !wanted);
      byId(cell.dataset.case)?.toggleAttribute("hidden", !wanted);
    }
  }
  byId("shown").textContent = `${rows.filter((row) => !row.hidden).length} of ${rows.length} checks`;
}

byId("filters").hidden = false;
byId("filters").addEventListener("input", filter);
// A link still leads to a case that the filters hide.
addEventListener("click", (event) => {
  byId(event.target.closest('a[href^="#"]')?.getAttribute("href").slice(1))?.removeAttribute("hidden");
});
addEventListener("pageshow", filter);

if (byId("node-text")) {
  byId("node-text").hidden = false;
  byId("node-text").addEventListener("input", (event) => {
    const words = event.target.value.toLowerCase().split(/\s+/);
    for (const row of document.querySelectorAll("#nodes tbody tr")) {
      row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
    }
  });
}
