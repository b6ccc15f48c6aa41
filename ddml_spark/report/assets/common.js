"use strict";
// Text from the corpus enters the page only as text nodes, never as HTML.

const names = JSON.parse(document.querySelector("#names").textContent);
const pageUrl = document.body.dataset.pageUrl;

async function unpacked() {
  const text = atob(document.querySelector("#rows").textContent);
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const grouped = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
const joined = (items, between) => items.flatMap((item, at) => (at ? [between, item] : [item]));

// A page's name leads to the page itself where the wiki's address is known, and otherwise to its suggestions.
function pageName(page) {
  const name = names[page];
  const shown = element(pageUrl || searches.has("suggestions") ? "a" : "span", "", name);
  shown.dir = "auto";
  if (pageUrl) {
    shown.href = pageUrl + encodeURIComponent(name.replaceAll(" ", "_")).replace(/%3A|%2F/g, decodeURIComponent);
    shown.target = "_blank";
  } else if (searches.has("suggestions")) {
    shown.href = "#suggestions";
    shown.addEventListener("click", (event) => {
      event.preventDefault();
      history.pushState({ ...history.state, suggestions: name }, "");
      restoreSearches();
      document.querySelector("#suggestions").scrollIntoView();
      document.querySelector("#suggestions article")?.focus({ preventScroll: true });
    });
  }
  return shown;
}

function meter(share, label) {
  const bar = element("i", "meter");
  bar.style.setProperty("--share", share);
  return element("span", "", bar, label);
}

const chance = (value) => meter(value, `${value > 0.99 ? ">99" : Math.round(100 * value)}%`);

// Unicode has no decomposition for these letters.
const PLAIN = { ł: "l", ø: "o", đ: "d", ð: "d", ħ: "h", ı: "i", ß: "ss", æ: "ae", œ: "oe", þ: "th", ς: "σ", "’": "'" };

function folded(text) {
  const bare = text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]/g, "");
  return bare.replace(/[łøđðħıßæœþς’]/g, (letter) => PLAIN[letter]).replace(/[\s_\-–—]+/g, " ").trim();
}

const NO_MATCH = 9;
let foldedNames;

// For each page, how well its name answers the query: from 0, the very name, to NO_MATCH.
function matches(query) {
  foldedNames ??= names.map(folded);
  const wanted = folded(query);
  const words = wanted.split(" ");
  return Uint8Array.from(foldedNames, (name, page) => {
    if (names[page] === query.trim()) return 0;
    if (!words.every((word) => name.includes(word))) return NO_MATCH;
    if (name === wanted) return 1;
    if (name.endsWith(`/${wanted}`)) return 2;
    const spaced = ` ${name.replace(/[/(),:.]/g, " ")} `;
    return spaced.includes(` ${wanted} `) ? 3 : spaced.includes(` ${wanted}`) ? 4 : 5;
  });
}

// Each search lives in the history entry, so that after Back or a reload the box and its rows agree.
const searches = new Map();

function setUpSearch(kind, box, redraw) {
  searches.set(kind, { box, redraw });
  box.value = history.state?.[kind] ?? "";
  box.addEventListener("input", () => {
    rememberSearches();
    redraw();
  });
}

function rememberSearches() {
  history.replaceState(Object.fromEntries([...searches].map(([kind, { box }]) => [kind, box.value])), "");
}

function restoreSearches() {
  if (!history.state) return rememberSearches();
  for (const [kind, { box, redraw }] of searches) {
    if (box.value === (history.state[kind] ?? "")) continue;
    box.value = history.state[kind] ?? "";
    redraw();
  }
}

// Shows a long list a few items at a time. Returns the function that starts it afresh.
function paged(card, parent, draw, noun, step) {
  const [status, more] = [".count", ".more"].map((selector) => card.querySelector(selector));
  let items = [];
  function extend(count) {
    const shown = parent.children.length;
    parent.append(...items.slice(shown, shown + count).map(draw));
    status.textContent = items.length ? `${grouped(parent.children.length)} of ${counted(items.length, noun)}` : `No ${noun} matches`;
    more.hidden = parent.children.length === items.length;
    return parent.children[shown];
  }
  more.addEventListener("click", () => {
    const first = extend(step);
    first.tabIndex = -1;
    first.focus();
  });
  return (found) => {
    items = found;
    parent.replaceChildren();
    extend(10);
  };
}

function rowsBy(keys) {
  const groups = new Map();
  keys.forEach((key, row) => groups.get(key)?.push(row) ?? groups.set(key, [row]));
  return groups;
}
