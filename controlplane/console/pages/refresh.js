// Keeps the page current. It changes only the nodes that differ, so focus, selection and scroll stay as they are.
// Every page works without it.

const intervalMs = 2000;
const timeoutMs = 15000;

/**
 * Nodes with the same key show the same thing, so one is patched into the other.
 * @param {Node} node
 * @returns {string}
 */
function keyOf(node) {
  return node instanceof Element
    ? [node.nodeName, node.getAttribute("data-key"), node.getAttribute("href")].join(" ")
    : node.nodeName;
}

/**
 * Replaces only the part that differs, so a selection in the rest survives.
 * @param {CharacterData} node
 * @param {string} text
 */
function patchText(node, text) {
  const old = node.data;
  const shorter = Math.min(old.length, text.length);
  let start = 0;
  while (start < shorter && old[start] === text[start]) start++;
  let end = 0;
  while (end < shorter - start && old.at(-1 - end) === text.at(-1 - end)) end++;
  if (old !== text) {
    node.replaceData(start, old.length - start - end, text.slice(start, text.length - end));
  }
}

/**
 * @param {Element} element
 * @param {Element} fresh
 */
function patchAttributes(element, fresh) {
  for (const name of element.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) element.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  }
}

/**
 * Moving a node takes the focus and the selection out of it.
 * @param {Node} node
 * @returns {boolean}
 */
function inUse(node) {
  const selection = getSelection();
  return (
    node.contains(document.activeElement) || (selection?.isCollapsed === false && selection.containsNode(node, true))
  );
}

/**
 * @param {Node} node
 * @param {Node | null} sibling
 * @returns {boolean}
 */
function follows(node, sibling) {
  return (
    node.parentNode === sibling?.parentNode &&
    sibling.compareDocumentPosition(node) === Node.DOCUMENT_POSITION_FOLLOWING
  );
}

/**
 * @param {Element} parent
 * @param {Element} fresh
 */
function patchChildren(parent, fresh) {
  /** @type {Map<string, ChildNode[]>} */
  const unmatched = new Map();
  for (const child of parent.childNodes) {
    unmatched.set(keyOf(child), [...(unmatched.get(keyOf(child)) ?? []), child]);
  }
  const wanted = [...fresh.childNodes].map((child) => {
    const match = unmatched.get(keyOf(child))?.shift();
    return match ? patch(match, child) : child;
  });
  for (const child of [...unmatched.values()].flat()) child.remove();

  let next = parent.firstChild;
  for (const child of wanted) {
    if (child === next || (follows(child, next) && inUse(child))) {
      next = child.nextSibling; // the nodes that this skips are moved when their turn comes
    } else {
      parent.insertBefore(child, next);
    }
  }
}

/**
 * @param {ChildNode} node
 * @param {ChildNode} fresh
 * @returns {ChildNode}
 */
function patch(node, fresh) {
  if (node instanceof Element && fresh instanceof Element) {
    patchAttributes(node, fresh);
    patchChildren(node, fresh);
  } else if (node instanceof CharacterData) {
    patchText(node, fresh.textContent ?? "");
  }
  return node;
}

/** @returns {Promise<string>} why the page is out of date, or nothing if it is current */
async function refresh() {
  // Not location.href, which fetch refuses if it holds a password.
  const target = location.origin + location.pathname + location.search;
  const response = await fetch(target, { signal: AbortSignal.timeout(timeoutMs) });
  if (response.status === 401) {
    return "The console no longer accepts this browser's credential (401). Reload the page, or open the link that “headgate console” prints.";
  }
  const fresh = new DOMParser()
    .parseFromString(await response.text(), "text/html")
    .querySelector("main[data-rendered]");
  const main = document.querySelector("main");
  if (!response.ok || fresh === null || main === null) {
    return `The console's address answers with status ${response.status}, and not with this page.`;
  }
  patch(main, fresh);
  return "";
}

/** @returns {Promise<void>} */
async function tick() {
  const notice = document.getElementById("stale");
  if (!document.hidden && notice !== null) {
    const problem = await refresh().catch(() => "The console does not answer.");
    const text = problem && `${problem} This page is out of date.`;
    if (notice.textContent !== text) notice.textContent = text; // a screen reader announces each change
    notice.hidden = problem === "";
  }
  setTimeout(tick, intervalMs);
}

setTimeout(tick, intervalMs);
