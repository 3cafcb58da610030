// Keeps the page current without disturbing the search box, the focus or a selection. Every page works without it.

const pauseMs = 2000;
const patienceMs = 15000;

/** @returns {boolean} */
function inUse() {
  const selected = getSelection()?.isCollapsed === false;
  return selected || document.querySelector("main :focus-visible, main a:hover") !== null;
}

/** @returns {Promise<void>} */
async function redraw() {
  // Not location.href, which fetch refuses if it holds a password.
  const target = location.origin + location.pathname + location.search;
  const response = await fetch(target, { signal: AbortSignal.timeout(patienceMs) });
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
  if (!response.ok || fresh === null) {
    throw new Error(response.statusText);
  }
  if (!inUse()) {
    document.querySelector("main")?.replaceWith(fresh);
  }
}

/** @returns {Promise<void>} */
async function tick() {
  if (!document.hidden) {
    const drawn = await redraw().then(
      () => true,
      () => false,
    );
    document.getElementById("stale")?.toggleAttribute("hidden", drawn);
  }
  setTimeout(tick, pauseMs);
}

setTimeout(tick, pauseMs);
