// One tooltip for mouse and touch. It selects the nearest point, and lists those that lie on top of it.
const tooltip = (() => {
  const MAX_DISTANCE = 48, OVERLAP = 5, MAX_ENTRIES = 8, GAP = 16, MARGIN = 8; // pixels, but for MAX_ENTRIES
  const box = document.getElementById("tooltip"), highlight = document.getElementById("picked");
  const swatches = new Map(
    [...document.querySelectorAll("#series label")].map((label) => [label.control.value, label.querySelector("svg")]),
  );
  const getDistance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
  const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

  function hideTooltip() {
    box.hidden = highlight.hidden = true;
  }

  // Each row that has a tip, with its viewport coordinates.
  function getPoints(container, view) {
    const toWindow = container.querySelector(".role-frame").getScreenCTM(), [x, y] = [view.scale("x"), view.scale("y")];
    const middle = (y.bandwidth?.() ?? 0) / 2;
    return view.data("rows").filter((row) => row.tip).map((row) => {
      const point = new DOMPoint(x(row.x) + (row.shift ?? 0), y(row.y) + middle).matrixTransform(toWindow);
      return { row, x: point.x, y: point.y };
    });
  }

  function createEntry({ row }) {
    const line = document.createElement("p"), name = document.createElement("strong");
    name.append(swatches.get(row.solver)?.cloneNode(true) ?? "", row.solver ?? row.case);
    line.append(name, row.tip);
    return line;
  }

  function fillTooltip(points) {
    const availableHeight = visualViewport.height - 2 * MARGIN;
    for (let entryCount = Math.min(points.length, MAX_ENTRIES); entryCount > 0; entryCount--) {
      const more = points.length > entryCount ? [`and ${(points.length - entryCount).toLocaleString("en")} more`] : [];
      box.replaceChildren(...points.slice(0, entryCount).map(createEntry), ...more);
      if (box.offsetHeight <= availableHeight) return;
    }
  }

  // Above the point, where no finger covers it, or else below; and always within what is in view.
  function showTooltip(points, anchor) {
    const { pageLeft, pageTop, width, height } = visualViewport, [x, y] = [anchor.x + scrollX, anchor.y + scrollY];
    box.hidden = highlight.hidden = false;
    box.style.left = "0";
    fillTooltip(points);
    const left = clamp(x - box.offsetWidth / 2, pageLeft + MARGIN, pageLeft + width - MARGIN - box.offsetWidth);
    const above = y - GAP - box.offsetHeight, lowest = pageTop + height - MARGIN - box.offsetHeight;
    const top = above >= pageTop + MARGIN ? above : clamp(y + GAP, pageTop + MARGIN, lowest);
    Object.assign(box.style, { left: `${left}px`, top: `${top}px` });
    Object.assign(highlight.style, { left: `${x}px`, top: `${y}px` });
  }

  function selectNearestPoint(container, view, event) {
    const pointer = { x: event.clientX, y: event.clientY }, hasBars = "bandwidth" in view.scale("y");
    const points = getPoints(container, view).map((point) => (hasBars ? { ...point, x: pointer.x } : point));
    const [nearest] = points.sort((a, b) => getDistance(a, pointer) - getDistance(b, pointer));
    if (!nearest || getDistance(nearest, pointer) > MAX_DISTANCE) return hideTooltip();
    showTooltip(points.filter((point) => getDistance(point, nearest) <= OVERLAP), nearest);
    highlight.hidden = hasBars;
  }

  function attach(container, view) {
    // A finger that moves is scrolling, and one that lifts has "left": only its click counts.
    container.addEventListener("click", (event) => selectNearestPoint(container, view, event));
    container.addEventListener("pointermove", (event) => event.pointerType === "touch" || selectNearestPoint(container, view, event));
    container.addEventListener("pointerleave", (event) => event.pointerType === "touch" || hideTooltip());
  }

  document.addEventListener("pointerdown", (event) => event.target.closest(".chart") || hideTooltip());
  document.addEventListener("keydown", (event) => event.key === "Escape" && hideTooltip());
  document.addEventListener("change", hideTooltip);
  addEventListener("resize", hideTooltip);
  return { attach };
})();
