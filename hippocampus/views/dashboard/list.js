// Search, filters and pages. Only one page of rows is ever in the document.

const PAGE_SIZE = 20;
const filters = byId("filters");
const rows = byId("rows");
const ORDERS = {
  importance: (a, b) => b.importance - a.importance,
  weakest: (a, b) => a.importance - b.importance,
  newest: (a, b) => Date.parse(b.created) - Date.parse(a.created),
  said: (a, b) => b.said - a.said,
};
const newestFirst = [...memories].reverse();
const functionWords = new Set(data.functionWords);
const openers = new WeakMap();
let matches = [];
let page = 0;

const fold = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

// A match on hidden words would give them away.
function searchable(memory) {
  if (isHidden(memory)) return fold(memory.id);
  const quotes = memory.quotes.filter((quote) => !quote.sensitive || isRevealed(memory));
  const slot = quotes.length === memory.quotes.length ? "allWords" : "openWords";
  memory[slot] ??= fold(
    [memory.id, memory.text, memory.keywords, ...quotes.map((quote) => quote.text)].join(" "),
  );
  return memory[slot];
}

// "Where do I live?" looks for "liv", which "lives" and "living" hold.
function stemsOf(query) {
  const typed = fold(query).split(/[\s,;:!?¿"“”]+|\.(?!\S)/).filter(Boolean);
  const telling = typed.filter((word) => !functionWords.has(word.split(/['’]/)[0]));
  return (telling.length ? telling : typed).map((word) =>
    word.replace(/['’]s$/, "").replace(/(?<=\p{L}{3})(?:ing|ed|es|e|s)$/u, ""),
  );
}

function applyFilters() {
  const chosen = Object.fromEntries(new FormData(filters));
  const words = stemsOf(chosen.query);
  const exact = ["domain", "category", "band", "status"].filter((name) => chosen[name]);
  matches = newestFirst
    .filter(
      (memory) =>
        exact.every((name) => memory[name] === chosen[name]) &&
        (!chosen.event || memory.week?.includes(chosen.event)) &&
        words.every((word) => searchable(memory).includes(word)),
    )
    .sort(ORDERS[chosen.order]);
  const unsearched = words.length ? memories.filter(isHidden).length : 0;
  byId("found").textContent =
    counted(matches.length, "memory", "memories") +
    (unsearched ? ` · ${unsearched.toLocaleString("en")} hidden, not searched` : "");
  showPage(0);
}

function showPage(wanted) {
  const pages = Math.max(Math.ceil(matches.length / PAGE_SIZE), 1);
  page = Math.min(Math.max(wanted, 0), pages - 1);
  rows.replaceChildren(...matches.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE).map(row));
  byId("none").hidden = matches.length > 0;
  byId("pages").hidden = pages === 1;
  byId("page").textContent = `${page + 1} of ${pages}`;
  // Not `disabled`, which would drop the keyboard's focus.
  byId("previous").ariaDisabled = page === 0;
  byId("next").ariaDisabled = page === pages - 1;
}

function opener(memory, attributes, ...children) {
  const node = button({ ...attributes, click: () => openMemory(memory) }, ...children);
  openers.set(node, memory);
  return node;
}

// In place, so that the button that opened the dialog is there to take the focus back.
function rewordAll() {
  for (const words of document.querySelectorAll("main button > .words")) {
    words.replaceWith(wording(openers.get(words.parentNode)));
  }
}

function row(memory) {
  const status = memory.status === "active" ? [] : [memory.status];
  const about = [...status, memory.domain, memory.category, ...(memory.marks ?? [])];
  const first = Math.min(dayNumber(memory.refreshed[0]), today - 1);
  const path = svg("path", { class: "edge", d: curve(memory, first, today, first, today) });
  return html(
    "li",
    {},
    opener(
      memory,
      { class: `row ${memory.band}` },
      wording(memory),
      html("small", {}, about.join(" · ")),
      stretched({ class: "spark", "aria-hidden": true }, path),
      html("span", { class: "key", title: data.bands[memory.band] }, memory.importance.toFixed(2)),
    ),
  );
}

function showOnly(name, value) {
  filters.reset();
  filters.elements[name].value = value;
  applyFilters();
  byId("memories").scrollIntoView();
  filters.elements[name].focus({ preventScroll: true });
}

function moveFocus(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const turn = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
  if (event.altKey || event.metaKey || !(step || (turn && event.target.matches(".row")))) return;
  event.preventDefault();
  if (turn) showPage(page + turn);
  const stops = [byId("search"), ...rows.querySelectorAll(".row")];
  stops[turn ? 1 : stops.indexOf(event.target) + step]?.focus();
}

for (const category of [...new Set(memories.map((memory) => memory.category))].sort()) {
  filters.elements.category.append(html("option", { value: category }, category));
}
filters.addEventListener("input", applyFilters);
filters.addEventListener("submit", (event) => event.preventDefault());
rows.addEventListener("keydown", moveFocus);
byId("search").addEventListener("keydown", moveFocus);
byId("previous").addEventListener("click", () => showPage(page - 1));
byId("next").addEventListener("click", () => showPage(page + 1));
byId("clear")?.addEventListener("click", () => showOnly("query", ""));
