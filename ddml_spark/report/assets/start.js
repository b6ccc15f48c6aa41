
document.querySelectorAll(".choice").forEach(setUpChoice);
unpacked().then(({ tables, decided }) => {
  if (tables.related?.[0].cells.length) tables.related = asLists(tables.related);
  const [queries, nearest] = tables.related ?? [];
  const nearestPages = new Map(queries?.cells.map((page, row) => [page, nearest.cells[row]]));
  for (const card of document.querySelectorAll(".review")) setUpReview(card, tables.suggestions, nearestPages, decided);
  for (const card of document.querySelectorAll(".listing")) setUpListing(card, tables[card.dataset.kind]);
  rememberSearches();
  window.addEventListener("popstate", restoreSearches);
  document.body.removeAttribute("aria-busy");
});
