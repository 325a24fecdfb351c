// Keeps each element marked data-live equal to the server's, and says so when it cannot.
"use strict";

const EVERY_MS = 2000;
const TIMEOUT_MS = 6000;
const stale = document.getElementById("stale");
let fetchedAt = new Date();

const clock = () => fetchedAt.toLocaleTimeString([], { hourCycle: "h23" });

// Unchanged children stay in place, so that pictures do not load again and the focus is kept.
function merge(shown, fresh) {
  const old = new Map([...shown.children].map((child) => [child.outerHTML, child]));
  const wanted = [...fresh.children].map((child) => {
    const kept = old.get(child.outerHTML);
    old.delete(child.outerHTML);
    return kept ?? child;
  });
  [...shown.children].filter((child) => !wanted.includes(child)).forEach((child) => child.remove());
  wanted.forEach((child, index) => {
    if (shown.children[index] !== child) shown.insertBefore(child, shown.children[index] ?? null);
  });
}

async function refresh() {
  let cause = "the node does not answer";
  try {
    const address = location.origin + location.pathname + location.search;
    const response = await fetch(address, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (!response.ok) {
      cause = `the node answers with status ${response.status}`;
      throw new Error(cause);
    }
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    for (const shown of document.querySelectorAll("[data-live]")) merge(shown, page.getElementById(shown.id));
    fetchedAt = new Date();
    show(null);
  } catch {
    show(cause);
  }
  setTimeout(refresh, EVERY_MS);
}

function show(cause) {
  const message = cause ? `Not updating since ${clock()}: ${cause}. What you see may be out of date.` : "";
  if (stale.textContent !== message) stale.textContent = message;
  stale.hidden = !cause;
  document.body.classList.toggle("stale", Boolean(cause));
  document.getElementById("updated").textContent = cause ? "" : `Updated ${clock()}`;
}

for (const select of document.querySelectorAll(".filters select")) {
  select.addEventListener("change", () => select.form.submit());
}

if (document.querySelector("[data-live]:not(#problems)")) {
  show(null);
  setTimeout(refresh, EVERY_MS);
}
