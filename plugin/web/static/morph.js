// Makes one element equal to another by changing only what differs, so that focus and typed text survive.

const keyOf = (node) => `${node.nodeName} ${node.id || node.getAttribute?.("value") || ""}`;

// `isHeld(element)` says whose children must keep their places. They are still brought up to date.
export function morph(shown, fresh, isHeld) {
  if (shown.isEqualNode(fresh)) return;
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    shown.nodeValue = fresh.nodeValue;
    return;
  }
  if (shown.hasAttribute("data-keep")) return;
  copyAttributes(shown, fresh);

  const spare = new Map([...shown.childNodes].map((child) => [keyOf(child), []]));
  shown.childNodes.forEach((child) => spare.get(keyOf(child)).push(child));
  const wanted = [...fresh.childNodes].map((child) => {
    const twin = spare.get(keyOf(child))?.shift();
    if (twin) morph(twin, child, isHeld);
    return twin ?? child.cloneNode(true);
  });
  if (isHeld(shown)) return;
  [...spare.values()].flat().forEach((child) => child.remove());
  wanted.forEach((child, index) => {
    if (shown.childNodes[index] !== child) shown.insertBefore(child, shown.childNodes[index] ?? null);
  });
}

function copyAttributes(shown, fresh) {
  for (const name of shown.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
}
