// Paper does not scroll, so a wide table of results is printed in parts, each with the cases and their answers.
(() => {
  const LEADING_COLUMNS = 2, MAX_SOLVERS = document.body.classList.contains("suite") ? 4 : 5;
  const table = document.getElementById("results");
  const solverCount = table.tHead.rows[0].cells.length - LEADING_COLUMNS;
  const columnsPerPart = Math.ceil(solverCount / Math.ceil(solverCount / MAX_SOLVERS));

  function removeParts() {
    for (const part of document.querySelectorAll(".printed")) part.remove();
  }

  function addParts() {
    removeParts();
    for (let first = 0; solverCount > MAX_SOLVERS && first < solverCount; first += columnsPerPart) {
      const part = table.cloneNode(true);
      part.removeAttribute("id");
      part.classList.add("printed");
      for (const row of part.rows) {
        const cells = [...row.cells].slice(LEADING_COLUMNS);
        for (const cell of [...cells.slice(0, first), ...cells.slice(first + columnsPerPart)]) cell.remove();
      }
      table.parentElement.append(part);
    }
  }

  addEventListener("beforeprint", addParts);
  addEventListener("afterprint", removeParts);
  // Some browsers lay a page out for paper without those events.
  matchMedia("print").addEventListener("change", ({ matches }) => (matches ? addParts() : removeParts()));
})();
