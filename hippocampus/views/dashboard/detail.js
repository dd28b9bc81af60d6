// One memory in full: its curve, the words it rests on, its history, and the commands for it.

const dialog = byId("detail");
const withId = new Map(memories.map((memory) => [memory.id, memory]));
const earlier = new Map();
for (const memory of memories) {
  if (!memory.successor) continue;
  earlier.set(memory.successor, [...(earlier.get(memory.successor) ?? []), memory]);
}

function versions(memory) {
  // A set visits what is added meanwhile, and ends a loop that a hand edit made.
  const linked = new Set([memory]);
  for (const version of linked) {
    for (const other of earlier.get(version.id) ?? []) linked.add(other);
    if (withId.has(version.successor)) linked.add(withId.get(version.successor));
  }
  const isCurrent = (version) => Number(!version.successor);
  return [...linked].sort(
    (a, b) => isCurrent(a) - isCurrent(b) || lastSaid(a).localeCompare(lastSaid(b)),
  );
}

const lastSaid = (memory) => memory.quotes.at(-1)?.day ?? memory.created;

function decayPlot(memory) {
  const first = dayNumber(memory.refreshed[0]);
  const last = today + Math.max(60, (today - first) / 2);
  const x = (day) => `${(100 * (day - first)) / (last - first)}%`;
  const y = (importance) => `${100 - 100 * importance}%`;
  const label = (attributes, text) => svg("text", { y: "100%", dy: 20, ...attributes }, text);
  const isRoomy = (today - first) / (last - first) > 0.35;
  return svg(
    "svg",
    { class: `plot decay ${memory.band}`, role: "img", "aria-label": "Decay curve" },
    ...Object.entries(data.floors).flatMap(([band, floor]) => [
      svg("line", { class: "rule", x2: "100%", y1: y(floor), y2: y(floor) }),
      svg("text", { x: "100%", y: y(floor), dy: -5, "text-anchor": "end" }, data.bands[band]),
    ]),
    stretched(
      {},
      svg("path", { class: "edge", d: curve(memory, first, today, first, last) }),
      !data.paused && svg("path", { class: "edge future", d: curve(memory, today, last, first, last) }),
    ),
    svg("circle", { r: 4.5, cx: x(today), cy: y(memory.importance) }),
    isRoomy && label({}, dayName(memory.refreshed[0])),
    label({ class: "now", x: x(today), "text-anchor": isRoomy ? "middle" : "start" }, "today"),
    label({ x: "100%", "text-anchor": "end" }, `in ${Math.round(last - today)} days`),
  );
}

function outlook(memory) {
  if (memory.status !== "active") return `It is ${memory.status}, so it is not in use.`;
  if (memory.held) return "It stays in mind whatever its importance.";
  if (data.paused) return "Nothing fades while memory is paused.";
  const floor = data.floors[memory.band];
  if (!floor) return "It has faded, but a search still finds it.";
  let days = 1;
  while (Number(importanceOn(memory, today + days).toFixed(3)) >= floor) days += 1;
  return `It is ${data.bands[memory.band]}. Unused, it moves down a step in ${counted(days, "day")}.`;
}

function expiry(memory) {
  if (memory.daysLeft === undefined) return "";
  return memory.daysLeft > 0 ? `Expires in ${counted(memory.daysLeft, "day")}.` : "Due to expire.";
}

function quotation(memory, quote) {
  const isVeiled = (memory.sensitive || quote.sensitive) && !isRevealed(memory);
  return html(
    "blockquote",
    {},
    isVeiled
      ? html("p", { class: "veiled" }, "Sensitive quote")
      : html("p", { dir: "auto" }, quote.text),
    html("small", {}, quote.day && `${dayName(quote.day)} · `, `message ${quote.message}`),
  );
}

function commands(memory) {
  const isActive = memory.status === "active";
  const isPinned = memory.marks?.includes("pinned");
  return [
    memory.status !== "superseded" && ["Fix", "ui"],
    isActive && (isPinned ? ["Unpin", "unpin"] : ["Pin", "pin"]),
    (memory.status === "archived" || memory.week?.includes("expiring")) && ["Keep", "renew"],
    ["Forget", "forget"],
  ]
    .filter(Boolean)
    .map(([label, verb]) => copyable(label, `${data.program} ${verb} ${memory.argument ?? memory.id}`));
}

function copyable(label, command) {
  const code = html("code", {}, command);
  async function click({ currentTarget }) {
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(command);
      currentTarget.textContent = "Copied";
    } catch {
      // The browser withholds the clipboard, so the owner copies the selection.
      currentTarget.textContent = "Selected";
    }
  }
  const copy = button({ click, "aria-label": `Copy the command: ${label}` }, "Copy");
  return html("div", { class: "command" }, html("span", {}, label), code, copy);
}

function historyEntry(version, current) {
  const words = wording(version);
  return html(
    "li",
    {},
    html("small", {}, `${dayName(lastSaid(version))} · ${version.status}`),
    version === current ? words : button({ class: "link", click: () => openMemory(version) }, words),
  );
}

function openMemory(memory) {
  const isVeiled =
    !isRevealed(memory) && (memory.sensitive || memory.quotes.some((quote) => quote.sensitive));
  function reveal() {
    revealed.some.add(memory);
    openMemory(memory);
    rewordAll();
  }
  const close = button({ click: () => dialog.close() }, "Close");
  const about = [memory.id, memory.domain, memory.category, ...(memory.marks ?? [])];
  const often = memory.said === 1 ? "once" : counted(memory.said, "time");
  const story = `Importance ${memory.importance.toFixed(2)}, said ${often}.`;
  dialog.replaceChildren(
    html(
      "article",
      {},
      html("div", { class: "top" }, html("small", {}, about.join(" · ")), close),
      html("h2", { id: "detail-text" }, wording(memory)),
      isVeiled && button({ click: reveal }, "Reveal"),
      html("p", { class: "quiet" }, `${story} ${outlook(memory)} ${expiry(memory)}`),
      decayPlot(memory),
      html("h3", {}, "In the words said"),
      ...memory.quotes.map((quote) => quotation(memory, quote)),
      !memory.quotes.length && html("p", { class: "quiet" }, "There is no quote to show."),
      html("h3", {}, "History"),
      html("ol", { class: "history" }, ...versions(memory).map((v) => historyEntry(v, memory))),
      html("h3", {}, "Put it right"),
      ...commands(memory),
    ),
  );
  if (!dialog.open) {
    history.pushState("detail", ""); // So that Back closes it, and does not leave the page.
    dialog.showModal();
  }
  close.focus();
}

addEventListener("popstate", () => dialog.close());
dialog.addEventListener("close", () => history.state === "detail" && history.back());
dialog.addEventListener("click", (event) => {
  if (event.target === dialog) dialog.close();
});
