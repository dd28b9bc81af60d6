// The week's columns, the threads, and the controls of the whole page.

const IN_A_COLUMN = 3;

for (const list of document.querySelectorAll("[data-event] ul")) {
  const event = list.parentNode.dataset.event;
  const found = newestFirst
    .filter((memory) => memory.week?.includes(event))
    .sort(event === "expiring" ? (a, b) => a.daysLeft - b.daysLeft : ORDERS.importance);
  const when = (memory) => event === "expiring" && html("small", {}, expiry(memory));
  const items = found
    .slice(0, IN_A_COLUMN)
    .map((memory) => opener(memory, {}, wording(memory), when(memory)));
  if (found.length > IN_A_COLUMN) {
    const more = `${(found.length - IN_A_COLUMN).toLocaleString("en")} more`;
    items.push(button({ class: "link", click: () => showOnly("event", event) }, more));
  }
  list.append(...items.map((item) => html("li", {}, item)));
}

for (const item of document.querySelectorAll("[data-given]")) {
  const memory = withId.get(item.dataset.given);
  if (memory) item.append(opener(memory, {}, wording(memory)));
  item.hidden = !memory;
}

for (const tally of document.querySelectorAll("[data-band]")) {
  tally.addEventListener("click", () => showOnly("band", tally.dataset.band));
}

const hero = document.querySelector(".hero > svg");
const caption = byId("caption").textContent;
const pointedAt = (event) => event.target.closest("[data-number]")?.dataset.number;

function highlight(number) {
  hero.querySelector(".lit")?.classList.remove("lit");
  hero.querySelector(`.thread[data-number="${number}"]`)?.classList.add("lit");
  byId("caption").replaceChildren(number ? wording(memories[number]) : caption);
}

hero.addEventListener("pointerover", (event) => highlight(pointedAt(event)));
hero.addEventListener("pointerleave", () => highlight(undefined));
hero.addEventListener("click", (event) => {
  if (pointedAt(event)) openMemory(memories[pointedAt(event)]);
});

byId("reveal")?.addEventListener("click", ({ currentTarget }) => {
  revealed.all = !revealed.all;
  revealed.some.clear();
  currentTarget.ariaPressed = revealed.all;
  for (const note of document.querySelectorAll("[data-veiled]")) {
    note.textContent = revealed.all ? note.dataset.veiled : "Sensitive";
    note.classList.toggle("veiled", !revealed.all);
  }
  const before = page;
  rewordAll();
  applyFilters();
  showPage(before);
});

const root = document.documentElement;
byId("theme").addEventListener("click", () => {
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? preferred) === "dark" ? "light" : "dark";
  localStorage.setItem("hippocampus-theme", root.dataset.theme);
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || dialog.open || event.target.matches("input")) return;
  event.preventDefault();
  byId("search").focus();
});

byId("stale").hidden = Date.now() - Date.parse(data.written) < 2 * DAY;
applyFilters();

// Last, as it throws where the browser withholds storage from files.
const theme = localStorage.getItem("hippocampus-theme");
if (theme) root.dataset.theme = theme;
