// Redraws the preview from the form's unsaved values, whenever they change.
addEventListener("DOMContentLoaded", () => {
  const preview = document.getElementById("preview");
  if (!preview) return;
  const form = preview.closest("form");
  const drawing = preview.querySelector(".drawing");
  let timer, request;

  async function redraw() {
    request?.abort();
    const { signal } = (request = new AbortController());
    try {
      // A redirect leads to the login page.
      const options = { method: "POST", body: new FormData(form), redirect: "error", signal };
      const response = await fetch(preview.dataset.url, options);
      if (!response.ok) throw new Error(response.statusText);
      drawing.innerHTML = await response.text();
    } catch {
      if (!signal.aborted) drawing.textContent = "No preview: the server cannot be reached, or you are signed out.";
    }
  }

  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(redraw, 150);
  });
  // Enter would save the mode, which nobody means while trying a sample.
  preview.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  redraw();
});
