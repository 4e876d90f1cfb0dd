(async () => {
  const gzipped = Uint8Array.from(atob(document.getElementById("specs").textContent), (byte) => byte.charCodeAt(0));
  const json = new Blob([gzipped]).stream().pipeThrough(new DecompressionStream("gzip"));
  const { charts, theme } = await new Response(json).json();
  const checkboxes = [...document.querySelectorAll("#series input")];
  const axisSelects = [...document.querySelectorAll("#pair select")];

  function getVisibleRows(spec) {
    const hidden = new Set(checkboxes.filter((checkbox) => !checkbox.checked).map((checkbox) => checkbox.value));
    return spec.data.values.filter((row) => !hidden.has(row.solver)).map((row) => ({ ...row }));
  }

  function getScatterRows(spec) {
    const [x, y] = axisSelects.map((select) => select.selectedIndex);
    const [xName, yName] = axisSelects.map((select) => select.selectedOptions[0].textContent);
    const limit = spec.usermeta.limit;
    return spec.data.values.map(({ case: label, times, texts, kinds }) => ({
      case: label,
      x: times[x] ?? limit,
      y: times[y] ?? limit,
      tip: `${xName}: ${texts[x]}\n${yName}: ${texts[y]}`,
      kind: kinds[x] === "solved" || kinds[y] === "out-of-memory" ? kinds[y] : kinds[x],
    }));
  }

  function setAxisTitles(view) {
    const [xName, yName] = axisSelects.map((select) => select.selectedOptions[0].textContent);
    return view.signal("xTitle", `time of ${xName}`).signal("yTitle", `time of ${yName}`).runAsync();
  }

  async function drawChart(name, spec) {
    const container = document.getElementById(`chart-${name}`), isScatter = name === "scatter";
    const collapsed = container.closest("details:not([open])");
    if (collapsed) return collapsed.addEventListener("toggle", () => drawChart(name, spec), { once: true });
    const getRows = isScatter ? getScatterRows : getVisibleRows;
    const { view } = await vegaEmbed(
      container,
      {
        ...spec,
        data: { name: "rows", values: getRows(spec) },
        width: "container",
        ...(["time", "cactus"].includes(name) && innerWidth > 700 ? { height: 400 } : {}),
        ...(isScatter ? { height: container.clientWidth - 90 } : {}),
        autosize: { type: "fit-x", contains: "padding", resize: true },
        background: null,
      },
      { actions: false, renderer: "svg", config: theme, tooltip: false },
    );
    tooltip.attach(container, view);
    const controls = document.getElementById(isScatter ? "pair" : "series");
    controls.addEventListener("change", async () => {
      await view.data("rows", getRows(spec)).runAsync();
      if (isScatter) await setAxisTitles(view);
    });
    if (isScatter) await setAxisTitles(view);
  }

  Promise.all(Object.entries(charts).map(([name, spec]) => drawChart(name, spec))).then(() => {
    document.body.dataset.charts = "drawn";
  });
})();
