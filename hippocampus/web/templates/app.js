// Makes changes in place, and keeps the page current. Every page also works without it.
// Pages come whole from the server, which escapes all text; nothing here builds markup.

const POLL_MS = 2000;
const IMPORT_POLL_MS = 600;
const TYPING_MS = 300;

const $ = (selector, within = document) => within.querySelector(selector);
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];
const root = document.documentElement;
// The Control UI's frame may neither submit a form nor fetch anything.
const isEmbedded = document.body.matches(".embedded");
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
let isChanging = false;
// Only the latest request for a page may draw it.
let latest = 0;

root.classList.add("scripted");

function toast(text, ...more) {
  const box = Object.assign(document.createElement("div"), { className: "toast" });
  box.append(text, ...more);
  $("#toasts").replaceChildren(box);
}

function addressOf(form) {
  const given = [...new FormData(form)].filter(([, value]) => value);
  return `${form.getAttribute("action")}${given.length ? "?" : ""}${new URLSearchParams(given)}`;
}

// Moves each editor with unsaved words into the new page, with the version that it began from.
function keepDrafts(old, page) {
  const subjectOf = (form) => `${form.getAttribute("action")} ${$("[name=id]", form)?.value}`;
  for (const box of $$("textarea", old).filter((one) => one.value !== one.defaultValue)) {
    const twin = $$("form.editor", page).find((form) => subjectOf(form) === subjectOf(box.form));
    if (!twin) continue;
    box.form.setAttribute("id", twin.getAttribute("id"));
    twin.replaceWith(box.form);
  }
}

// Replaces a part of the page, keeping what is unfolded and where the keyboard is.
function draw(page, part = "#main") {
  if (!$("#toasts") || !$("#toasts", page) || !$(part, page)) return location.reload();
  const focused = document.activeElement;
  const place = (focused.closest(".question") ?? focused).id;
  const wasInside = $(part).contains(focused);
  for (const old of $$("details[id]")) page.getElementById(old.id)?.toggleAttribute("open", old.open);
  keepDrafts($(part), page);
  $("#main").dataset.revision = $("#main", page).dataset.revision;
  $(part).replaceWith($(part, page));
  if ($(".toast", page)) $("#toasts").replaceChildren($(".toast", page));
  if (!wasInside) return;
  const fallback = $(".question") ?? $("#main");
  ((place && document.getElementById(place)) || fallback).focus({ preventScroll: true });
}

async function load(address, part, mayDraw = () => true) {
  const mine = ++latest;
  const page = parse(await (await fetch(address)).text());
  if (mine !== latest || !mayDraw()) return;
  history.replaceState(null, "", address);
  draw(page, part);
}

const here = () => location.pathname + location.search;

function markSaved(form) {
  for (const box of $$("textarea", form)) box.defaultValue = box.value;
}

async function change(form, button) {
  const fields = new FormData(form, button);
  const body = form.enctype === "multipart/form-data" ? fields : new URLSearchParams(fields);
  const action = button?.getAttribute("formaction") ?? form.getAttribute("action");
  const response = await fetch(action, { method: "POST", body, headers: { Accept: "application/json" } });
  $(".toast")?.remove();
  // What was typed is now either saved, or in the page that came back.
  if (response.ok || response.status === 409) markSaved(form);
  if (response.ok) {
    const to = new URL((await response.json()).to, location);
    if (to.pathname !== location.pathname) return location.assign(to);
    return load(to.pathname + to.search);
  }
  const page = parse(await response.text());
  if (response.status !== 409) return complain(form, $("#problem", page) ?? $("h1", page));
  // An edit met a newer one. The page shows both.
  history.replaceState(null, "", $("#main", page).dataset.address);
  draw(page);
  scrollTo(0, 0);
  $("[data-draft] textarea")?.focus();
}

// Says what went wrong beside what was typed, which stays as it is.
function complain(form, problem) {
  if (!form.matches(".editor")) return toast(problem.textContent);
  $(".problem", form)?.remove();
  const note = Object.assign(document.createElement("p"), { className: "problem", role: "alert" });
  note.append(...problem.childNodes);
  form.append(note);
}

function stopped(error) {
  if (!(error instanceof TypeError)) throw error;
  if (!$("#toasts")) return;
  toast("The app cannot be reached. Run “hippocampus ui” to open it again.");
  $(".toast").classList.add("lasting");
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.matches("[data-download]") || (form.method !== "post" && !form.matches("[data-live]"))) return;
  event.preventDefault();
  if (form.method !== "post") return search(form);
  if (isChanging) return;
  isChanging = true;
  event.submitter?.setAttribute("aria-busy", "true");
  change(form, event.submitter)
    .catch(stopped)
    .finally(() => {
      isChanging = false;
      event.submitter?.removeAttribute("aria-busy");
    });
});

let typing;

function search(form) {
  clearTimeout(typing);
  load(addressOf(form), "#results")
    .then(() => announce($("#found")?.textContent ?? ""))
    .catch(stopped);
}

function announce(text) {
  $("#toasts .unseen")?.remove();
  $("#toasts").append(Object.assign(document.createElement("p"), { className: "unseen", textContent: text }));
}

const ticks = () => $$("input[form=selection]");

function countTicks() {
  const ticked = ticks().filter((box) => box.checked);
  $("#selected").textContent = `${ticked.length} selected`;
  const hasOthers = ticked.some((box) => box.matches("[data-only-forget]"));
  for (const button of $$("#selection [data-memories]")) button.hidden = hasOthers;
}

document.addEventListener("input", ({ target }) => {
  if (target.matches("[form=selection]")) countTicks();
  else if (target.form?.matches("[data-recheck]")) target.form.requestSubmit($("#recheck"));
  else if (target.form?.matches("[data-live]") && !isEmbedded) {
    clearTimeout(typing);
    typing = setTimeout(() => search(target.form), target.matches("select") ? 0 : TYPING_MS);
  }
});

function openEditor(form) {
  form.removeAttribute("data-closed");
  const box = $("textarea", form);
  box.focus();
  box.setSelectionRange(box.value.length, box.value.length);
}

document.addEventListener("reset", ({ target }) => {
  const opener = $(`[data-opens][href="#${CSS.escape(target.getAttribute("id"))}"]`);
  if (!opener) return;
  if (target.matches("[data-draft]")) return location.reload();
  target.toggleAttribute("data-closed", true);
  $(".problem", target)?.remove();
  opener.focus();
});

function switchTheme() {
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? preferred) === "dark" ? "light" : "dark";
  // A cookie, since the next run of the app has another port and so other storage.
  document.cookie = `hippocampus-theme=${root.dataset.theme}; path=/; max-age=31536000; samesite=lax`;
}

document.addEventListener("click", (event) => {
  const target = event.target.closest("a, button");
  if (target?.matches("[data-opens]")) {
    event.preventDefault();
    openEditor($(target.hash));
  } else if (target?.id === "theme") {
    switchTheme();
  } else if (target?.id === "select-all") {
    for (const box of ticks()) box.checked = true;
    countTicks();
  } else if (isEmbedded && target?.form) {
    event.preventDefault();
    if (target.form.reportValidity()) location.assign(addressOf(target.form));
  }
});

function answerByKey(question, key) {
  const questions = $$(".question");
  const step = { J: 1, K: -1 }[key];
  const button = $$("[aria-keyshortcuts]", question).find((one) => one.ariaKeyShortcuts === key);
  if (button) button.click();
  else if (step) questions[questions.indexOf(question) + step]?.focus();
}

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || event.repeat) return;
  if (target.matches("textarea")) {
    if (key === "Escape") $("[type=reset]", target.form)?.click();
    if (key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    target.form.requestSubmit($(".primary", target.form));
  } else if (key === "Enter" && target.matches("[form=selection]")) {
    event.preventDefault(); // It would press the first of the buttons.
    $("#select-all").focus();
  } else if (target.closest(".question")) {
    answerByKey(target.closest(".question"), key.toUpperCase());
  } else if (key === "/" && !target.matches("input, select") && $("#search")) {
    event.preventDefault();
    $("#search").focus();
  }
});

// Redrawing would throw away what the owner has typed, ticked or chosen.
function isInUse() {
  const isEdited = (field) =>
    field.matches("[type=checkbox], [type=radio]")
      ? field.checked !== field.defaultChecked
      : field.value !== field.defaultValue;
  const fields = $$("#main :is(input, textarea)").filter((one) => !one.form?.matches("[data-live]"));
  const isEditing = $("[data-draft]") || document.activeElement.matches("textarea");
  return isChanging || Boolean(isEditing) || fields.some(isEdited) || !getSelection().isCollapsed;
}

async function notice() {
  const main = $("#main");
  const response = await fetch("/revision");
  if (response.status === 401) throw new TypeError("Another run of the app has this port.");
  const revision = await response.text();
  $(".toast.lasting")?.remove();
  if (!response.ok || main !== $("#main") || revision === main.dataset.revision) return;
  if (revision === "locked") return location.reload();

  if (main.matches("[data-still]") || isChanging) return;
  // A key must not answer a question that has just taken the place of another.
  if (isInUse() || document.activeElement.closest(".question")) return offerReload(revision);
  const isSearching = document.activeElement.form?.matches("[data-live]");
  await load(here(), isSearching ? "#results" : "#main", () => !isInUse());
}

function offerReload(revision) {
  $("#main").dataset.revision = revision;
  const button = Object.assign(document.createElement("button"), { textContent: "Refresh" });
  button.addEventListener("click", () => location.reload());
  toast("Something changed elsewhere.", button);
}

async function poll() {
  if (!document.hidden) await notice().catch(stopped);
  const isImporting = $("#main").dataset.revision.startsWith("importing") && $("progress");
  setTimeout(poll, isImporting ? IMPORT_POLL_MS : POLL_MS);
}

if ($("#main").dataset.revision) setTimeout(poll, IMPORT_POLL_MS);

// A page that Back restores from the browser's memory may show what was forgotten since.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

addEventListener("message", ({ source, data }) => {
  const isHostsTheme = isEmbedded && source === parent && data?.type === "openclaw:widget-theme";
  if (isHostsTheme && ["light", "dark"].includes(data.mode)) root.dataset.theme = data.mode;
});
