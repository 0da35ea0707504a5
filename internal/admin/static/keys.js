// @ts-check
// Keyboard shortcuts. Every page also works without this script.
"use strict";

/** @type {HTMLElement[]} */
const posts = Array.from(document.querySelectorAll("article"));

/** @returns {number} the index of the post that has the focus, or -1 */
function current() {
  return posts.findIndex((post) => post.contains(document.activeElement));
}

/** @param {number} index @returns {void} */
function focusPost(index) {
  posts[Math.max(0, Math.min(index, posts.length - 1))]?.focus();
}

/** @param {KeyboardEvent} event @returns {void} */
function onKey(event) {
  const typing = event.target instanceof Element && event.target.matches("input, textarea, select");
  if (typing || event.ctrlKey || event.metaKey || event.altKey || !/^[jkhmuz/]$/.test(event.key)) return;
  if (event.key === "j" || event.key === "k") {
    focusPost(current() + (event.key === "j" ? 1 : -1));
    return;
  }
  const selector = `[aria-keyshortcuts="${event.key}"]`;
  // A decision goes only to the post in focus. Undo and search may be anywhere on the page.
  const anywhere = event.key === "z" ? `.notice ${selector}` : `input${selector}`;
  const target = posts[current()]?.querySelector(selector) ?? document.querySelector(anywhere);
  if (!(target instanceof HTMLElement) || event.repeat) return;
  event.preventDefault();
  sessionStorage.setItem("place", String(current()));
  if (target instanceof HTMLButtonElement) target.click();
  else target.focus();
}

document.addEventListener("keydown", onKey);

// After a decision by keyboard, go on with the post that has taken its place.
const place = Number(sessionStorage.getItem("place") ?? -1);
sessionStorage.removeItem("place");
if (place >= 0) focusPost(place);

// A sign-in link carries its token after "#", which browsers send to no server.
const token = document.querySelector("#token");
if (token instanceof HTMLInputElement && location.hash.startsWith("#byline_")) {
  token.value = location.hash.slice(1);
  history.replaceState(null, "", location.pathname + location.search);
}
