// Calls the technologist, by the tab's icon, a sound and a notification, until she acknowledges the alarm.
import { onPulse } from "./live.js";

const CHIME_EVERY_MS = 4000;
const ALARM_HZ = [880, 660, 880];
const LOSS_HZ = [440, 330];
const NOTE_S = 0.2;
const LOSS_CHIME_AFTER_MS = 15000; // a restart of the node is shorter, and is worth no sound

const [sound, notify, hint] = ["sound", "notify", "calls-hint"].map((id) => document.getElementById(id));
const icon = document.querySelector("link[rel=icon]");
const audio = new AudioContext();
const notifications = new Map();
let chimedAt = -Infinity;
let lossChimeAt = null;

const mayNotify = () => window.Notification?.permission === "granted";

function chime(notesHz) {
  if (!sound.checked || audio.state !== "running") return;
  chimedAt = performance.now();
  notesHz.forEach((frequency, index) => {
    const start = audio.currentTime + index * NOTE_S;
    const note = new OscillatorNode(audio, { frequency, type: "triangle" });
    const volume = new GainNode(audio);
    volume.gain.setValueAtTime(0.6, start).linearRampToValueAtTime(0, start + NOTE_S);
    note.connect(volume).connect(audio.destination);
    note.start(start);
    note.stop(start + NOTE_S);
  });
}

function chimeOnceOnLoss() {
  if (!document.body.classList.contains("stale")) lossChimeAt = null;
  else lossChimeAt ??= performance.now() + LOSS_CHIME_AFTER_MS;
  if (lossChimeAt !== null && performance.now() > lossChimeAt) {
    lossChimeAt = Infinity;
    chime(LOSS_HZ);
  }
}

function showNotifications(alarms) {
  const wanted = new Map(notify.checked && mayNotify() ? alarms.map((alarm) => [alarm.dataset.alarm, alarm.dataset]) : []);
  for (const [tag, notification] of notifications) {
    if (wanted.has(tag)) continue;
    notification.close();
    notifications.delete(tag);
  }
  for (const [tag, { calls, finding }] of wanted) {
    if (notifications.has(tag)) continue;
    const notification = new Notification(calls, { tag, body: finding, requireInteraction: true });
    notification.addEventListener("click", () => window.focus());
    notifications.set(tag, notification);
  }
}

function obstacle() {
  if (sound.checked && audio.state !== "running") return "Click anywhere on this page to allow its sound.";
  if (notify.checked && !mayNotify()) return "Allow notifications for this page in the browser.";
  return "";
}

function call() {
  const alarms = [...document.querySelectorAll("[data-calls]")];
  const picture = alarms.length ? "/static/alarm.svg" : "/static/icon.svg";
  if (icon.getAttribute("href") !== picture) icon.setAttribute("href", picture);
  if (alarms.length && performance.now() - chimedAt > CHIME_EVERY_MS) chime(ALARM_HZ);
  chimeOnceOnLoss();
  if (hint.textContent !== obstacle()) hint.textContent = obstacle();
  showNotifications(alarms);
}

for (const box of [sound, notify]) {
  box.checked = localStorage.getItem(box.id) === "true";
  box.addEventListener("change", () => localStorage.setItem(box.id, box.checked));
}
sound.addEventListener("change", () => audio.resume().then(() => chime(ALARM_HZ)));
notify.addEventListener("change", () => notify.checked && window.Notification?.requestPermission());
for (const gesture of ["click", "keydown"]) addEventListener(gesture, () => audio.resume());
onPulse(call);
navigator.locks?.request("awake", { mode: "shared" }, () => new Promise(() => {})); // or the tab may be frozen
