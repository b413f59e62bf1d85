// Runs before the page does. Once that has loaded, it uses it as a reader would, and leaves what it
// finds in the root's data-found attribute.
"use strict";

/** @type {string[]} */
const errors = [];
addEventListener("error", (event) => errors.push(event.message));
addEventListener("securitypolicyviolation", (event) => errors.push(event.blockedURI));

/** @param {string} selector @param {ParentNode} root */
function texts(selector, root = document) {
  return [...root.querySelectorAll(selector)].map((element) => element.textContent);
}

function clippedLabels() {
  return [...document.querySelectorAll("svg text")].filter((text) => {
    const own = text.getBoundingClientRect();
    const svg = (text.closest("svg") ?? text).getBoundingClientRect();
    const beyond = [svg.left - own.left, own.right - svg.right, svg.top - own.top, own.bottom - svg.bottom];
    return own.width && Math.max(...beyond) > 2;
  });
}

/** Presses the first roofline's button, and keeps what it would have saved. */
function saveRoofline() {
  const saved = { name: "", title: "" };
  const RealBlob = Blob;
  HTMLAnchorElement.prototype.click = function () {
    saved.name = this.download;
  };
  window.Blob = class extends RealBlob {
    /** @param {BlobPart[] | undefined} parts */
    constructor(parts) {
      super(parts);
      const file = new DOMParser().parseFromString(String(parts), "image/svg+xml");
      saved.title = file.querySelector("parsererror, text")?.textContent ?? "";
    }
  };
  document.querySelector(".roofline button")?.dispatchEvent(new MouseEvent("click"));
  return saved;
}

addEventListener("load", () => {
  const kernels = [...document.querySelectorAll("section.kernel")].map((section) => ({
    name: texts("h2", section)[0],
    verdict: texts(".verdict strong", section)[0],
    hotSpots: texts(".hot-spots a", section),
    figures: [...section.querySelectorAll("figure")].map((figure) => figure.className),
    files: texts(".source .file", section),
    lines: [...section.querySelectorAll(".source tr[id] .code")].map((cell) => ({
      text: cell.firstChild?.textContent,
      marks: texts("mark", cell),
    })),
  }));
  document.documentElement.dataset.found = JSON.stringify({
    kernels,
    title: document.title,
    scripts: document.scripts.length - 1,
    deadLinks: [...document.links].filter((link) => !document.getElementById(link.hash.slice(1))).length,
    clipped: clippedLabels().map((text) => text.textContent),
    scrollsSideways: document.documentElement.scrollWidth > innerWidth,
    saved: saveRoofline(),
    errors,
  });
});
