// page.js: lets each figure be saved as SVG, and opens a listing when a link leads into it.
// The page is whole without it.
"use strict";

/** @param {HTMLElement} figure */
function saveFigure(figure) {
  const text = new XMLSerializer().serializeToString(figure.children[0]);
  const kernel = figure.closest("section")?.querySelector("h2")?.textContent ?? "run";
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "image/svg+xml" }));
  link.download = `${kernel.slice(0, 100)}-${figure.className}.svg`.replace(/[^\w.-]+/g, "_");
  link.click();
}

function revealTarget() {
  const target = document.getElementById(location.hash.slice(1));
  const listing = target?.closest("details");
  if (target && listing) {
    listing.open = true;
    target.scrollIntoView({ block: "center" });
  }
}

for (const figure of document.querySelectorAll("figure")) {
  const button = document.createElement("button");
  button.textContent = "Save SVG";
  button.addEventListener("click", () => saveFigure(figure));
  figure.append(button);
}
addEventListener("hashchange", revealTarget);
revealTarget();
