// The first screen: choosing the languages, giving a text or a document, and the list of earlier work.

import { get, request } from "./connection.js";
import { byId, complain, make, whileBusy } from "./elements.js";
import { languageName, say } from "./texts.js";

const TITLE_LENGTH = 60;
let languages = [];
let settings;

export async function loadLanguages() {
  [languages, settings] = await Promise.all([get("languages"), get("frontend/settings")]);
}

export const nameOf = (code) => languageName(languages.find((language) => language.code === code) ?? { code, name: code });

export async function showHome() {
  const targets = [...new Set(languages.flatMap((language) => language.targets))];
  fill(byId("target"), targets.map(option));
  showSources();
  byId("file").accept = settings.supportedFilesFormat.join();
  byId("formats").textContent = ".docx .xlsx .html .md .srt .vtt .po .txt";
  const jobs = await get("desk");
  byId("jobs").replaceChildren(...jobs.map(jobItem));
  byId("earlier").hidden = !jobs.length;
}

const option = (code) => new Option(nameOf(code), code);

function fill(select, options) {
  select.replaceChildren(...options);
  const chosen = localStorage.getItem(select.id);
  if (options.some(({ value }) => value === chosen)) select.value = chosen;
}

function showSources() {
  const sources = languages.filter(({ targets }) => targets.includes(byId("target").value)).map(({ code }) => option(code));
  fill(byId("source"), sources.length > 1 ? [new Option(say("detect"), "auto"), ...sources] : sources);
}

function jobItem(job) {
  const remove = make("button", { className: "plain" }, say("remove"));
  remove.onclick = () =>
    confirm(say("reallyRemove", job.title)) && request(`desk/${job.id}`, { method: "DELETE" }).then(showHome, complain);
  const details = `${nameOf(job.source)} → ${nameOf(job.target)} · ${say("count", job.confirmed, job.sentences)}`;
  return make("li", {}, make("a", { href: `#${job.id}` }, job.title), make("span", { className: "quiet" }, details), remove);
}

async function start(file, title = file.name) {
  if (!settings.supportedFilesFormat.some((ending) => file.name.toLowerCase().endsWith(ending))) {
    throw new Error(say("otherFormat", file.name, byId("formats").textContent));
  }
  if (file.size > settings.fileLimit) throw new Error(say("tooLarge", file.name, settings.fileLimit / 2 ** 20));
  const body = new FormData();
  for (const [name, value] of Object.entries({ file, title, source: byId("source").value, target: byId("target").value })) {
    body.append(name, value);
  }
  location.hash = (await (await request("desk", { method: "POST", body })).json()).id;
}

async function startWithPasted() {
  const text = byId("pasted").value;
  if (!text.trim()) throw new Error(say("noText"));
  const title = [...text.trim().split("\n")[0]].slice(0, TITLE_LENGTH).join("");
  await start(new File([text], "teks.txt"), title);
  keepPasted("");
}

function keepPasted(text) {
  byId("pasted").value = text;
  sessionStorage.setItem("pasted", text);
}

byId("pasted").value = sessionStorage.getItem("pasted") ?? "";
byId("pasted").oninput = (event) => sessionStorage.setItem("pasted", event.target.value);
byId("pasted").onkeydown = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && byId("translate").click();
byId("start").onsubmit = (event) => {
  event.preventDefault();
  whileBusy(byId("translate"), startWithPasted);
};
for (const select of [byId("source"), byId("target")]) {
  select.onchange = () => {
    localStorage.setItem(select.id, select.value);
    showSources();
  };
}
byId("choose").onclick = () => byId("file").click();
byId("file").onchange = async ({ target }) => {
  if (target.files.length) await whileBusy(byId("choose"), () => start(target.files[0]));
  target.value = "";
};

const hasFiles = (event) => event.dataTransfer.types.includes("Files");
document.ondragover = (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  document.body.classList.add("is-dropping");
};
document.ondragleave = () => document.body.classList.remove("is-dropping");
document.ondrop = (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  document.ondragleave();
  if (!byId("home").hidden) whileBusy(byId("choose"), () => start(event.dataTransfer.files[0]));
};
