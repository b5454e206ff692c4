"use strict";
const words = new Intl.Collator("en", { numeric: true });

function sortBy(table, heading) {
  const isNumber = heading.classList.contains("n");
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of table.tHead.rows[0].cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const entries = Array.from(table.tBodies[0].rows, (row) => {
    const text = row.cells[heading.cellIndex].textContent;
    return { row, text, number: parseFloat(text.replaceAll(",", "")) };
  });
  entries.sort((a, b) => {
    if (!a.text || !b.text) return !a.text - !b.text; // empty cells go last both ways
    return sign * (isNumber ? a.number - b.number : words.compare(a.text, b.text));
  });
  table.tBodies[0].replaceChildren(...entries.map((entry) => entry.row));
}

function filter(table, query, tally) {
  const wanted = query.toLowerCase().split(/\s+/).filter(Boolean);
  const rows = Array.from(table.tBodies[0].rows);
  for (const row of rows) {
    const text = Array.from(row.cells, (cell) => cell.textContent).join("\t").toLowerCase();
    row.hidden = !wanted.every((word) => text.includes(word));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  tally.textContent = wanted.length ? `${shown} of ${rows.length} rows` : "";
}

for (const box of document.querySelectorAll(".table")) {
  const table = box.querySelector("table");
  const search = box.querySelector("input");
  for (const heading of table.tHead.rows[0].cells) {
    heading.addEventListener("click", () => sortBy(table, heading));
  }
  search?.addEventListener("input", () => filter(table, search.value, box.querySelector("output")));
}
