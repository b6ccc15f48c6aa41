
const PAGE_ROLES = ["name", "src", "dst", "query"];

function cell(value, role, highest) {
  if (value === null) return [];
  if (role === "nearest") return joined(value.map(pageName), " · ");
  if (PAGE_ROLES.includes(role)) return [pageName(value)];
  if (role === "probability") return [chance(value)];
  if (role === "score") return [meter(highest > 0 ? value / highest : 0, value.toPrecision(3))];
  return [element("bdi", role === "state" ? value : "", value)];
}

// One row for each query, which lists its pages.
function asLists([queries, pages]) {
  const rows = rowsBy(queries.cells);
  const cells = [...rows.values()].map((own) => own.map((row) => pages.cells[row]));
  return [{ ...queries, cells: [...rows.keys()] }, { ...pages, role: "nearest", cells }];
}

function setUpListing(card, columns) {
  const search = card.querySelector("input");
  const all = columns[0].cells.map((_, row) => row);
  const pages = columns.filter(({ role }) => PAGE_ROLES.includes(role));
  const texts = columns.filter(({ role }) => ["label", "community", "reason"].includes(role));
  const highest = columns.find(({ role }) => role === "score")?.cells.reduce((a, b) => Math.max(a, b));
  const classOf = (role) => (PAGE_ROLES.includes(role) ? "page" : role);
  const line = (row) =>
    element("tr", "", ...columns.map(({ role, cells }) => element("td", classOf(role), ...cell(cells[row], role, highest))));
  const show = paged(card, card.querySelector("tbody"), line, "row", 50);
  let foldedTexts;

  function found() {
    foldedTexts ??= all.map((row) => folded(texts.map(({ cells }) => cells[row] ?? "").join(" ")));
    const [byName, wanted] = [matches(search.value), folded(search.value)];
    const byText = (row) => (foldedTexts[row] === wanted ? 2 : foldedTexts[row].includes(wanted) ? NO_MATCH - 1 : NO_MATCH);
    const fits = all.map((row) => Math.min(byText(row), ...pages.map(({ cells }) => byName[cells[row]] ?? NO_MATCH)));
    return all.filter((row) => fits[row] < NO_MATCH).sort((a, b) => fits[a] - fits[b]);
  }

  const redraw = () => show(search.value.trim() ? found() : all);
  card.querySelector("thead").append(element("tr", "", ...columns.map((c) => element("th", classOf(c.role), c.heading))));
  setUpSearch(card.dataset.kind, search, redraw);
  redraw();
}

function setUpChoice(choice) {
  const buttons = choice.querySelectorAll(".chooser button");
  const panels = choice.querySelectorAll(".panel");
  for (const chosen of buttons) {
    chosen.addEventListener("click", () =>
      buttons.forEach((button, at) => {
        button.setAttribute("aria-pressed", button === chosen);
        panels[at].hidden = button !== chosen;
      }),
    );
  }
}
