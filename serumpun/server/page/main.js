// Which screen is shown. A document's id is in the address, so that a reload comes back to it.

import { sendAll } from "./connection.js";
import { closeEditor, resume, showEditor } from "./editor.js";
import { byId, complain } from "./elements.js";
import { loadLanguages, showHome } from "./home.js";
import { showTexts, switchLanguage } from "./texts.js";

async function show() {
  const job = location.hash.slice(1);
  showTexts();
  try {
    await Promise.all([sendAll(), loadLanguages()]);
    await (job ? showEditor(job) : showHome());
  } catch (error) {
    complain(error);
    if (job && byId("editor").hidden) location.hash = "";
    return;
  }
  if (job !== location.hash.slice(1)) return; // the person has moved on meanwhile
  document.body.classList.toggle("is-editing", Boolean(job));
  byId("editor").hidden = !job;
  byId("home").hidden = Boolean(job);
  if (job) resume();
  else closeEditor();
}

byId("switch-language").onclick = () => {
  switchLanguage();
  show();
};
window.onhashchange = show;
show();
