// The list holds still under the pointer, and its filters agree with its rows.

const SETTLE_MS = 600; // a finger that lands this soon after the rows moved was aimed at another row
const rows = document.getElementById("rows");
const notice = document.getElementById("held");
const idsOf = (body) => [...body.children].map((row) => row.id).join();
let pointedAt = false;
let shownIds = rows && idsOf(rows);
let movedAt = -Infinity;
let misaimed = false;

export const isHeld = (element) => element === rows && pointedAt && Boolean(rows.querySelector("tr[id]"));

// Say what the held list does not show yet. The notice floats, so it moves no row.
export function noteChanges(page) {
  const fresh = page.getElementById("rows");
  if (!rows || !fresh) return;
  if (shownIds !== idsOf(rows)) [shownIds, movedAt] = [idsOf(rows), performance.now()];
  const alarm = [...fresh.querySelectorAll("tr.contradicted")].some((row) => !document.getElementById(row.id));
  notice.hidden = shownIds === idsOf(fresh);
  notice.classList.toggle("contradicted", alarm);
  notice.textContent = alarm ? "▲ Show the new alarm" : "Show the newest exams";
}

function release() {
  pointedAt = false;
  if (!notice.hidden) document.dispatchEvent(new Event("outdated"));
}

if (rows) {
  rows.addEventListener("pointerover", () => (pointedAt = true));
  rows.addEventListener("pointerleave", release);
  notice.addEventListener("click", release);
  rows.addEventListener("pointerdown", (event) => {
    misaimed = event.pointerType === "touch" && performance.now() - movedAt < SETTLE_MS;
  });
  rows.addEventListener("click", (event) => {
    if (misaimed) event.preventDefault();
    misaimed = false;
  });
}

for (const form of document.querySelectorAll("form.filters")) {
  const hint = form.querySelector(".unapplied");
  form.addEventListener("input", () => (hint.hidden = false));
  form.addEventListener("reset", () => (hint.hidden = true));
  addEventListener("pageshow", (event) => event.persisted && form.reset()); // Back keeps what was chosen
}
