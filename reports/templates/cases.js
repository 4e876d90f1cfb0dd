// Sorts and filters the table of a suite's cases.
(() => {
  const table = document.getElementById("results"), body = table.tBodies[0], rows = [...body.rows];
  const [search, kind, visibleCount] = ["search", "kind", "shown"].map((id) => document.getElementById(id));
  const labels = new Map(rows.map((row) => [row, row.cells[0].textContent]));
  const directory = document.getElementById("directory")?.textContent.toLowerCase() ?? "";
  const compareNaturally = new Intl.Collator("en", { numeric: true }).compare;

  function filterRows() {
    // A pasted path has the shared directory, which the rows omit.
    const words = search.value.toLowerCase().replaceAll(directory, "").split(/\s+/);
    for (const row of rows) {
      const label = labels.get(row).toLowerCase();
      row.hidden = !words.every((word) => label.includes(word)) || (kind.value !== "" && !row.classList.contains(kind.value));
    }
    const count = rows.filter((row) => !row.hidden).length;
    visibleCount.textContent = `${count.toLocaleString("en")} of ${rows.length.toLocaleString("en")}`;
  }

  function sortByColumn(heading) {
    const column = heading.cellIndex, sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    // A cell without a value is slower or larger than any other.
    const values = new Map(rows.map((row) => [row, Number(row.cells[column].dataset.value ?? Infinity)]));
    const order = column === 0
      ? (a, b) => compareNaturally(labels.get(a), labels.get(b))
      : (a, b) => values.get(a) - values.get(b) || 0;
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    body.replaceChildren();
    for (const row of [...rows].sort((a, b) => sign * order(a, b))) body.append(row);
  }

  for (const heading of table.tHead.rows[0].cells) heading.addEventListener("click", () => sortByColumn(heading));
  for (const control of [search, kind]) control.addEventListener("input", filterRows);
  document.getElementById("filters").hidden = false;
  filterRows();
})();
