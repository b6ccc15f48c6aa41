
const WORD_CHARACTER = String.raw`[\p{L}\p{M}\p{N}]`;
const KEYS = { a: "accept", r: "reject" };
const STEPS = { j: 1, ArrowDown: 1, k: -1, ArrowUp: -1 };

function sentence(context, anchor) {
  const literal = anchor.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const whole = context.search(new RegExp(`(?<!${WORD_CHARACTER})${literal}(?!${WORD_CHARACTER})`, "u"));
  // Chinese and Japanese put no spaces between words.
  const at = whole >= 0 ? whole : context.indexOf(anchor);
  const [before, after] = at < 0 ? ["", ""] : [context.slice(0, at), context.slice(at + anchor.length)];
  const shown = element("p", "sentence", before, element("mark", "", anchor), after);
  shown.dir = "auto";
  return shown;
}

function setUpReview(card, columns, nearestPages, decidedBefore) {
  const cells = Object.fromEntries(columns.map(({ role, cells }) => [role, cells]));
  const get = (role, row) => cells[role]?.[row] ?? null;
  const isEdit = (row) => get("anchor", row) !== null;
  const linkOf = (row) => [names[cells.src[row]], names[cells.dst[row]], get("anchor", row) ?? ""];
  const [from, to] = [rowsBy(cells.src), rowsBy(cells.dst)];
  const pageOf = new Map(names.map((name, page) => [name, page]));
  const [search, least, state, tally, save, list] = ["input", ".least", ".state", ".tally", ".save", ".pages"].map((s) =>
    card.querySelector(s),
  );
  const decisions = new Decisions();
  const hasEdits = isEdit(0);
  let isListed;

  function answerButton(decision, label) {
    const button = element("button", decision, label);
    button.type = "button";
    button.value = decision;
    return button;
  }

  function suggestion(row, end) {
    const about = element("p", "about", element("b", "", end === "dst" ? "→ " : "from ", pageName(cells[end][row])));
    if (get("probability", row) !== null) about.append(chance(cells.probability[row]));
    if (isEdit(row)) about.append(element("span", "place", `line ${get("line", row)}:${get("column", row)}`));
    if (get("reason", row)) about.append(element("bdi", "reason", cells.reason[row]));
    const words = isEdit(row) ? [sentence(get("context", row) ?? "", cells.anchor[row])] : [];
    const answers = [...(isEdit(row) ? [answerButton("accept", "Accept")] : []), answerButton("reject", "Reject")];
    const item = element("li", "suggestion", element("div", "", ...words, about), element("div", "answers", ...answers));
    item.tabIndex = -1;
    item.dataset.row = row;
    item.setAttribute("aria-label", `${names[cells.src[row]]} to ${names[cells.dst[row]]}`);
    return showAnswer(item);
  }

  function showAnswer(item) {
    const decision = decisions.of(linkOf(item.dataset.row)) ?? "";
    item.dataset.decision = decision;
    for (const button of item.querySelectorAll("button")) button.setAttribute("aria-pressed", button.value === decision);
    return item;
  }

  function folding(heading, rows, end, open) {
    const details = element("details", "", element("summary", "", `${heading} (${grouped(rows.length)})`));
    const fill = () => details.children.length > 1 || details.append(element("ul", "", ...rows.map((row) => suggestion(row, end))));
    details.addEventListener("toggle", fill);
    if ((details.open = open)) fill();
    return details;
  }

  function article(page) {
    const lookedUp = search.value.trim() !== "";
    const own = from.get(page) ?? [];
    const edits = own.filter((row) => isEdit(row) && (lookedUp || isListed(row)));
    const related = own.filter((row) => !isEdit(row) && (lookedUp || isListed(row) || (hasEdits && !state.value)));
    const made = element("article", "", element("h3", "", pageName(page)));
    made.tabIndex = -1;
    made.append(element("ul", "edits", ...edits.map((row) => suggestion(row, "dst"))));
    if (related.length) made.append(folding("Related pages", related, "dst", lookedUp || !edits.length));
    if (!lookedUp) return made;
    if (!own.length) made.append(element("p", "aside", card.dataset.none));
    if (to.has(page)) made.append(folding("Suggested as a link from", to.get(page), "src", false));
    if (nearestPages.has(page)) made.append(element("p", "aside", "Nearest by links: ", ...cell(nearestPages.get(page), "nearest")));
    return made;
  }

  const show = paged(card, list, article, "page", 20);

  function redraw() {
    least.disabled = state.disabled = search.value.trim() !== "";
    if (least.disabled) {
      const fits = matches(search.value);
      const pages = names.map((_, page) => page).filter((page) => fits[page] < NO_MATCH);
      return show(pages.sort((a, b) => fits[a] - fits[b] || names[a].length - names[b].length));
    }
    const [lowest, wanted] = [Number(least.value), state.value];
    const isLikely = (row) => isEdit(row) === hasEdits && (get("probability", row) ?? 1) >= lowest;
    const answer = (row) => decisions.of(linkOf(row));
    isListed = { "": isLikely, open: (row) => isLikely(row) && !answer(row) }[wanted] ?? ((row) => answer(row) === wanted);
    show([...from].filter(([, rows]) => rows.some(isListed)).map(([page]) => page));
  }

  // Those that this report holds. A rejection names no anchor, so that the pair does not return under other words.
  function answered() {
    const isHere = (link) => from.get(pageOf.get(link[0]))?.some((row) => linkOf(row).every((text, at) => text === link[at]));
    const here = decisions.entries().filter(([link]) => isHere(link));
    return here.map(([[src, dst, anchor], decision]) => [src, dst, decision, decision === "accept" ? anchor : ""]);
  }

  function showAnswers() {
    list.querySelectorAll(".suggestion").forEach(showAnswer);
    const rows = answered();
    const accepted = rows.filter((row) => row[2] === "accept").length;
    tally.textContent = `${grouped(accepted)} accepted, ${grouped(rows.length - accepted)} rejected`;
    if (!decisions.kept) tally.append(". This browser will not keep them, so download before you leave.");
    save.disabled = !rows.length;
  }

  function decide(item, decision) {
    decisions.set(linkOf(item.dataset.row), decision);
    showAnswers();
  }

  function move(item, step) {
    const visible = () => [...list.querySelectorAll(".edits > .suggestion, [open] .suggestion")];
    if (step > 0 && item === visible().at(-1)) card.querySelector(".more:not([hidden])")?.click();
    const items = visible();
    (items[items.indexOf(item) + step] ?? item)?.focus();
  }

  list.addEventListener("click", ({ target }) => {
    const item = target.closest(".suggestion");
    if (target.matches("button")) decide(item, item.dataset.decision === target.value ? null : target.value);
  });
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
    const item = event.target.closest(".suggestion");
    const decision = KEYS[event.key.toLowerCase()];
    if (!item && event.key === "j") move(null, 1);
    else if (item && event.key in STEPS) move(item, STEPS[event.key]);
    else if (item?.querySelector(`.${decision}`)) decide(item, decision), move(item, 1);
    else if (item && event.key === "u") decide(item, null);
    else return;
    event.preventDefault();
  });
  window.addEventListener("storage", () => (decisions.load(), showAnswers()));
  save.addEventListener("click", () => download([...decidedBefore, ...answered()]));
  for (const select of [least, state]) select.addEventListener("change", redraw);
  if (!cells.probability?.some((value, row) => value >= least.value && isEdit(row) === hasEdits)) least.value = "0";
  setUpSearch("suggestions", search, redraw);
  redraw();
  showAnswers();
}
