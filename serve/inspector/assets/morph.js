/**
 * Makes an element like another, changing only what differs, so that focus,
 * scrolling and opened details survive. An element marked data-keep is left as
 * the user has it, for as long as its id stays.
 * @param {Element} old
 * @param {Element} fresh
 */
export function morph(old, fresh) {
  if (old.hasAttribute("data-keep")) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  if (old instanceof HTMLInputElement) old.value = old.defaultValue;

  const ids = new Set([...fresh.children].map((child) => child.id));
  for (const child of [...old.children]) {
    if (child.id && !ids.has(child.id)) child.remove();
  }
  let at = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    const twin = child instanceof Element && child.id ? old.children.namedItem(child.id) : at;
    if (!twin || !alike(twin, child)) {
      old.insertBefore(child, at);
      continue;
    }
    while (at && at !== twin) at = drop(at);
    if (twin instanceof Element && child instanceof Element) morph(twin, child);
    else if (twin.nodeValue !== child.nodeValue) twin.nodeValue = child.nodeValue;
    at = twin.nextSibling;
  }
  while (at) at = drop(at);
}

/**
 * @param {Node} a
 * @param {Node} b
 */
function alike(a, b) {
  return a.nodeName === b.nodeName && (!(a instanceof Element && b instanceof Element) || a.id === b.id);
}

/**
 * Removes a node and returns the one that followed it.
 * @param {ChildNode} node
 */
function drop(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}
