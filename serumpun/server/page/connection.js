// Talking to the server. Changes wait in the browser's storage until the server has them, so that none is lost.

import { byId } from "./elements.js";
import { say } from "./texts.js";

const RETRY_MS = 1500;
let askingForKey = null;
let sending = null;
let sendTimer;

/** Fires "learnt" when the model has changed, and "refused" when a change was. */
export const events = new EventTarget();

class Refusal extends Error {}

export async function request(path, options = {}) {
  const key = localStorage.getItem("key");
  const headers = { ...options.headers, ...(key && { "X-Api-Key": encodeURIComponent(key) }) };
  const response = await fetch(path, { ...options, headers }).catch(() => Promise.reject(new Error(say("noServer"))));
  if (response.ok) return response;
  const { error = say("noServer") } = await response.json().catch(() => ({}));
  if (response.status === 403 && error.includes("api_key")) {
    if (key === localStorage.getItem("key")) await askForKey(Boolean(key));
    return request(path, options);
  }
  throw response.status < 500 && response.status !== 403 ? new Refusal(error) : new Error(error);
}

export const get = async (path) => (await request(path)).json();

function askForKey(wasWrong) {
  askingForKey ??= new Promise((resolve) => {
    byId("key-help").textContent = say(wasWrong ? "keyWrong" : "keyHelp");
    byId("key").value = "";
    byId("key-dialog").onclose = () => {
      localStorage.setItem("key", byId("key").value);
      askingForKey = null;
      resolve();
    };
    byId("key-dialog").showModal();
  });
  return askingForKey;
}

const waiting = () => JSON.parse(localStorage.getItem("changes") ?? "[]");
const keep = (changes) => localStorage.setItem("changes", JSON.stringify(changes));
const isTyping = (path) => path.endsWith("/type");

/** Changes reach the server in order. Of a run of keystrokes, only the last is sent. */
export function change(path, fields, delayMs = 0) {
  const changes = waiting();
  if (isTyping(path) && changes.at(-1)?.path === path) changes.pop();
  keep([...changes, { id: Math.random(), path, fields }]);
  sendLater(delayMs);
}

function sendLater(delayMs) {
  clearTimeout(sendTimer);
  sendTimer = setTimeout(() => sendAll().catch(() => {}), delayMs); // the failure is shown, and tried again
}

export function sendAll() {
  sending ??= sendInOrder().finally(() => (sending = null));
  return sending;
}

async function sendInOrder() {
  for (let next = waiting()[0]; next; next = waiting()[0]) {
    const headers = { "Content-Type": "application/json" };
    try {
      await request(next.path, { method: "POST", headers, body: JSON.stringify(next.fields) });
      if (!isTyping(next.path)) events.dispatchEvent(new Event("learnt"));
    } catch (error) {
      if (!(error instanceof Refusal)) {
        showTrouble(say("waiting", error.message));
        sendLater(RETRY_MS);
        throw error;
      }
      events.dispatchEvent(new CustomEvent("refused", { detail: { error, path: next.path } }));
    }
    keep(waiting().filter(({ id }) => id !== next.id));
    showTrouble("");
  }
}

function showTrouble(text) {
  byId("trouble").textContent = text;
  byId("trouble").hidden = !text;
}

// Leaving the page ends its timers.
document.addEventListener("visibilitychange", () => sendAll().catch(() => {}));
