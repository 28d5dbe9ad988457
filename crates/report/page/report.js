"use strict";
// The page is whole without this script, which adds filtering and sorting.

const filters = document.getElementById("filters");

function applyFilters() {
  const chosen = ["source", "instrument", "condition"].map((key) => [key, filters.elements[key]?.value ?? ""]);
  const words = filters.elements.words.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const element of document.querySelectorAll("[data-source], [data-instrument], [data-condition]")) {
    const other = chosen.some(([key, value]) => value && key in element.dataset && element.dataset[key] !== value);
    const text = element.cells && words.length ? [...element.cells].map((cell) => cell.textContent).join(" ").toLowerCase() : null;
    // From the start of a word, so that "male" does not find "female".
    const lacks = (word) => !text.split(word).slice(0, -1).some((before) => !/\p{L}$/u.test(before));
    element.hidden = other || (text !== null && words.some(lacks));
  }
  for (const part of document.querySelectorAll("figure, .exhibit:not(.cut)")) {
    part.hidden = !part.querySelector(".panels > :not([hidden]), tbody tr:not([hidden])");
  }
}

function sortBy(header) {
  const table = header.closest("table");
  const direction = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", direction === 1 ? "ascending" : "descending");
  const keyed = [...table.tBodies[0].rows].map((row) => {
    const text = row.cells[header.cellIndex].textContent;
    const number = parseFloat(text.replace("−", "-").replace(/[[<]|,(?=\d)/g, ""));
    return { row, text, number: text.startsWith("<") ? number / 2 : number };
  });
  keyed.sort((a, b) =>
    header.classList.contains("n")
      ? Number.isNaN(a.number) - Number.isNaN(b.number) || direction * (a.number - b.number) || 0
      : direction * a.text.localeCompare(b.text),
  );
  for (const { row } of keyed) row.classList.remove("first");
  table.tBodies[0].append(...keyed.map(({ row }) => row));
}

for (const header of document.querySelectorAll(".data th")) {
  if (header.closest("table").tBodies[0].rows.length < 4) continue;
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: header.textContent });
  button.addEventListener("click", () => sortBy(header));
  header.replaceChildren(button);
}

if (filters) {
  filters.hidden = false;
  filters.addEventListener("input", applyFilters);
  filters.addEventListener("submit", (event) => event.preventDefault());
  // A large study opens on one model and one instrument, and any study on its own conditions.
  for (const select of filters.querySelectorAll("select[data-narrow]")) select.selectedIndex = 1;
  applyFilters();
}
