// The second screen: correcting a document, sentence by sentence.

import { change, events, get, request, sendAll } from "./connection.js";
import { Drafts } from "./drafts.js";
import { byId, complain, make, notify, whileBusy } from "./elements.js";
import { nameOf } from "./home.js";
import { Row } from "./row.js";
import { say } from "./texts.js";

const TYPING_PAUSE_MS = 400;
const panel = byId("panel");
let job = null;
let rows = [];
let drafts = null;
let active = null;
let confirmations = []; // the rows, the latest last

export async function showEditor(id) {
  const opened = await get(`desk/${encodeURIComponent(id)}`);
  closeEditor();
  job = opened;
  rows = job.rows.map((stored, number) => new Row(stored, number));
  drafts = new Drafts(job.id, rows, (error) => (error ? byId("trouble").hidden && complain(error) : showPanel()));
  byId("rows").replaceChildren(...drafts.pages.map((page) => page.element));
  byId("title").textContent = job.title;
  document.title = `${job.title} · Serumpun`;
  byId("source-name").textContent = byId("term-language").textContent = nameOf(job.source);
  byId("target-name").textContent = byId("meaning-language").textContent = nameOf(job.target);
  byId("skipped").textContent = say("skipped", job.skipped.join("; "));
  byId("skipped").hidden = !job.skipped.length;
  byId("copy").hidden = !(job.name.endsWith(".txt") && navigator.clipboard);
  showProgress();
}

/** Go to where the person left off. */
export function resume() {
  const last = rows[sessionStorage.getItem(`place-${job.id}`)] ?? rows.find((row) => !row.isConfirmed) ?? rows[0];
  goTo(last, last.number ? "center" : "nearest");
}

export function closeEditor() {
  drafts?.close();
  document.body.append(panel);
  panel.hidden = true;
  byId("rows").replaceChildren();
  document.title = "Serumpun";
  [job, rows, drafts, active, confirmations] = [null, [], null, null, []];
}

function showProgress() {
  const done = rows.filter((row) => row.isConfirmed).length;
  byId("count").textContent = say("count", done, rows.length);
  Object.assign(byId("progress"), { max: rows.length, value: done });
}

// The row that is being worked on

function goTo(row, block = "nearest") {
  if (!row) return;
  row.select({ start: 0, end: 0 });
  activate(row);
  row.element.scrollIntoView({ block });
}

function activate(row) {
  if (row === active) return;
  const { top } = row.element.getBoundingClientRect();
  active?.element.classList.remove("is-active");
  active?.pointAt(null);
  active = row;
  row.element.classList.add("is-active");
  row.element.append(panel);
  panel.hidden = false;
  sessionStorage.setItem(`place-${job.id}`, row.number);
  showPanel();
  scrollBy(0, row.element.getBoundingClientRect().top - top); // the panel has moved, but the text stays under the mouse
}

function showPanel() {
  if (!active) return;
  const word = active.wordAtCaret();
  if (document.activeElement === active.box) active.pointAt(word);
  const choices = word?.choices.length > 1 ? word.choices : [];
  byId("alternatives").replaceChildren(...choices.map((choice) => choiceButton(word, choice)));
  byId("undo").hidden = !active.confirmed.length;
  byId("reset").hidden = active.typed === null || active.isConfirmed || !active.draft;
  byId("confirm").hidden = active.isConfirmed;
}

function choiceButton(word, choice) {
  const button = make("button", { tabIndex: -1, ariaPressed: String(choice === active.textOf(word)) }, choice);
  button.onclick = () => choose(word, choice);
  return button;
}

function choose(word, choice) {
  active.choose(word, choice);
  showPanel();
}

function changeRow(row, action, text, delayMs = 0) {
  change(`desk/${job.id}/${row.number}/${action}`, { text }, delayMs);
  row.show();
  showPanel();
  showProgress();
}

function confirmActive() {
  const row = active;
  if (row.box.readOnly) return; // its draft has not come yet
  if (!row.text.trim()) return notify(say("isEmpty"), { isError: true });
  if (!row.isConfirmed) {
    row.typed = row.text;
    if (row.confirmed.at(-1) !== row.text) row.confirmed.push(row.text);
    confirmations.push(row);
    changeRow(row, "confirm", row.text);
  }
  goToNextOpen(row.number + 1);
}

function goToNextOpen(from, block = "nearest") {
  const next = [...rows.slice(from), ...rows.slice(0, from)].find((row) => !row.isConfirmed);
  if (next) goTo(next, block);
  else notify(say("allDone"));
}

function undo(row) {
  if (!row?.confirmed.length) return;
  confirmations = confirmations.filter((other) => other !== row);
  changeRow(row, "undo", row.confirmed.pop());
  goTo(row);
}

function reset() {
  active.useDraft();
  changeRow(active, "type", null);
  active.box.focus();
}

// The glossary

function openGlossary() {
  const { selectionStart, selectionEnd } = active.box;
  const chosen = active.words.filter(({ start, end }) => start < selectionEnd && selectionStart < end);
  const words = chosen.length ? chosen : [active.wordAtCaret()].filter(Boolean);
  const span = (from, to) => [Math.min(...words.map((word) => word[from])), Math.max(...words.map((word) => word[to]))];
  const marked = active.part("source").contains(getSelection().anchorNode) ? String(getSelection()).trim() : "";
  byId("term").value = marked || active.source.slice(...span("sourceStart", "sourceEnd"));
  byId("meaning").value = marked ? "" : active.text.slice(...span("start", "end"));
  byId("glossary").showModal();
  byId(byId("term").value ? "meaning" : "term").select();
  byId(byId("term").value ? "meaning" : "term").focus();
}

function addToGlossary() {
  const entry = { term: byId("term").value, translation: byId("meaning").value };
  const path = `desk/${job.id}/glossary`;
  change(path, entry);
  notify(say("added", entry.term, entry.translation), { takeBack: () => change(`${path}/undo`, entry) });
}

// Taking the translation away

async function translatedFile() {
  notify(say("preparing"));
  await sendAll();
  const response = await request(`desk/${job.id}/download`);
  byId("notice").hidden = true;
  return response.blob();
}

async function download() {
  const name = job.name.replace(/\.\w+$/, `.${job.target}$&`);
  const address = URL.createObjectURL(await translatedFile());
  make("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

async function copy() {
  await navigator.clipboard.writeText(await (await translatedFile()).text());
  notify(say("copied"));
}

// The keyboard. Each function says whether it used the key.

function toDoubtfulWord(step) {
  const { selectionStart, selectionEnd } = active.box;
  const doubtful = active.doubtfulWords();
  const word =
    step > 0 ? doubtful.find(({ end }) => end > selectionEnd) : doubtful.findLast(({ start }) => start < selectionStart);
  if (word) active.select(word);
  showPanel();
  return Boolean(word);
}

function toOtherChoice(step) {
  const word = active.selectedWord();
  if (word) choose(word, word.choices.at((word.choices.indexOf(active.textOf(word)) + step) % word.choices.length));
  return Boolean(word);
}

function toOtherRow(step, isAsked) {
  const { selectionStart, selectionEnd, value } = active.box;
  const isAtEdge = step > 0 ? selectionStart === value.length : selectionEnd === 0;
  if (isAsked || isAtEdge) goTo(rows[active.number + step]);
  return isAsked || isAtEdge;
}

function useKey(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step && (event.ctrlKey || event.metaKey)) return toOtherRow(step, true);
  if (step && !event.shiftKey) return toOtherChoice(step) || toOtherRow(step, false);
  if (event.key === "Tab") return toDoubtfulWord(event.shiftKey ? -1 : 1);
  const isAlt = event.altKey && !event.ctrlKey; // Windows reports AltGr, which types letters, as both
  if (event.key === "Enter") event.repeat || confirmActive(); // a key that is held must not teach a whole page
  else if (isAlt && event.code === "KeyG") openGlossary();
  else if (isAlt && event.code === "KeyZ") undo(active.confirmed.length ? active : confirmations.at(-1));
  else return false;
  return true;
}

const rowOf = (event) => rows[event.target.closest(".row")?.dataset.number];

byId("rows").addEventListener("focusin", (event) => activate(rowOf(event)));
byId("rows").addEventListener("keydown", (event) => {
  if (event.target === active?.box && !event.isComposing && useKey(event)) event.preventDefault();
});
byId("rows").addEventListener("beforeinput", (event) => {
  if (event.inputType !== "insertLineBreak") return; // a phone's Enter, which often has no key
  event.preventDefault();
  confirmActive();
});
byId("rows").addEventListener("input", (event) => {
  const row = rowOf(event);
  row.takeTyping();
  changeRow(row, "type", row.text, TYPING_PAUSE_MS);
});
byId("rows").addEventListener("click", (event) => {
  if (!event.target.closest(".source")) return;
  activate(rowOf(event));
  if (getSelection().isCollapsed) active.box.focus();
});
document.addEventListener("selectionchange", () => document.activeElement === active?.box && showPanel());
panel.onmousedown = (event) => event.preventDefault(); // the caret stays in the text
byId("confirm").onclick = confirmActive;
byId("undo").onclick = () => undo(active);
byId("reset").onclick = reset;
byId("open-glossary").onclick = openGlossary;
byId("glossary").querySelector("form").onsubmit = addToGlossary;
byId("cancel-glossary").onclick = () => byId("glossary").close();
byId("next-open").onclick = () => goToNextOpen(active?.number ?? 0, "center");
byId("download").onclick = () => whileBusy(byId("download"), download);
byId("copy").onclick = () => whileBusy(byId("copy"), copy);

window.addEventListener("focus", () => drafts?.renew()); // someone else may have taught the model
events.addEventListener("learnt", () => drafts?.renew());
events.addEventListener("refused", ({ detail: { error, path } }) => {
  complain(error);
  const [, id, number, action] = path.split("/");
  if (id !== job?.id || action !== "confirm") return;
  rows[number].confirmed.pop();
  changeRow(rows[number], "type", rows[number].text);
});
