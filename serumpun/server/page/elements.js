// Users' text enters the page only as text nodes, never as markup.

const NOTICE_MS = 8000;
let noticeTimer;

export const byId = (id) => document.getElementById(id);

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Show `text`, with each of `spans` marked. They are in order. */
export function showMarked(element, text, spans) {
  const parts = [];
  let position = 0;
  for (const { start, end } of spans) {
    parts.push(text.slice(position, start), make("mark", {}, text.slice(start, end)));
    position = end;
  }
  element.replaceChildren(...parts, text.slice(position));
}

export function notify(text, { isError = false, takeBack = null } = {}) {
  const notice = byId("notice");
  const [message, button] = notice.children;
  message.textContent = text;
  notice.classList.toggle("is-error", isError);
  notice.hidden = false;
  button.hidden = !takeBack;
  button.onclick = takeBack;
  notice.onclick = () => (notice.hidden = true);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(notice.onclick, isError ? 2 * NOTICE_MS : NOTICE_MS);
}

export const complain = (error) => notify(error.message, { isError: true });

export async function whileBusy(button, work) {
  button.disabled = true;
  try {
    await work();
  } catch (error) {
    complain(error);
  } finally {
    button.disabled = false;
  }
}
