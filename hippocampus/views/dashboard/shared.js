// What every part of the page uses. Stored text only ever becomes text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const memories = data.memories;
const DAY = 86_400_000;
const revealed = { all: false, some: new Set() };

const byId = (id) => document.getElementById(id);
const dayNumber = (day) => Date.parse(day) / DAY;
const today = dayNumber(data.today);
const counted = (number, one, many = `${one}s`) =>
  `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
const dayFormat = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeZone: "UTC" });
const dayName = (day) => dayFormat.format(Date.parse(day));

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.filter(Boolean));
  return node;
}

const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const button = (attributes, ...children) =>
  html("button", { type: "button", ...attributes }, ...children);

const isRevealed = (memory) => revealed.all || revealed.some.has(memory);
const isHidden = (memory) => Boolean(memory.sensitive) && !isRevealed(memory);

function wording(memory) {
  if (isHidden(memory)) return html("span", { class: "words veiled" }, "Sensitive memory");
  return html("span", { class: "words", dir: "auto" }, memory.text);
}

function importanceOn(memory, day) {
  const since = memory.refreshed.map(dayNumber).findLast((start) => start <= day) ?? day;
  return memory.strength * data.decay ** (day - since);
}

// A path through a 100 by 100 box whose sides are the days `first` and `last`.
function curve(memory, from, to, first, last) {
  const days = Array.from({ length: 41 }, (_, step) => from + ((to - from) * step) / 40);
  for (const day of memory.refreshed.map(dayNumber)) {
    if (day > from && day <= to) days.push(day - 0.001, day);
  }
  const point = (day) =>
    `${(100 * (day - first)) / (last - first)},${100 - 100 * importanceOn(memory, day)}`;
  return `M${days.sort((a, b) => a - b).map(point).join(" ")}`;
}

const stretched = (attributes, ...children) =>
  svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", ...attributes }, ...children);
