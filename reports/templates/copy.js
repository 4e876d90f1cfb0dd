// The button beside each command.
for (const box of document.querySelectorAll(".command")) {
  const button = box.querySelector("button"), command = box.querySelector("pre");
  button.hidden = false;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(command.textContent);
      button.textContent = "Copied";
    } catch {
      // A page that is served without HTTPS, or framed, has no clipboard.
      getSelection().selectAllChildren(command);
      button.textContent = document.execCommand("copy") ? "Copied" : "Selected: now copy it";
    }
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
}
