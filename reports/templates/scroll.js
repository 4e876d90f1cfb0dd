// A hint above each table or witness that is wider than its box, as overlay scrollbars are invisible at rest.
for (const box of document.querySelectorAll(".scroll")) {
  const hint = Object.assign(document.createElement("p"), {
    className: "scroll-hint faint on-screen",
    textContent: "Scroll sideways for more columns →",
    hidden: true,
  });
  box.before(hint);
  const observer = new ResizeObserver(() => {
    // Changing the layout within the callback would raise a ResizeObserver loop error.
    requestAnimationFrame(() => {
      hint.hidden = box.scrollWidth <= box.clientWidth + 1;
      box.classList.toggle("overflowing", !hint.hidden);
    });
  });
  for (const element of [box, ...box.children]) observer.observe(element);
}
