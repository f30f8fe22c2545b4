// One sentence: its source, and the draft or what was typed over it.

import { byId, showMarked } from "./elements.js";
import { say } from "./texts.js";

export class Row {
  constructor(stored, number) {
    this.number = number;
    this.source = stored.source;
    this.typed = stored.typed; // null while the draft stands
    this.confirmed = stored.confirmed; // what the model was taught, the latest last
    this.draft = null;
    this.isImproved = false;
    this.text = this.typed ?? "";
    this.words = []; // those of the draft that are still in the text, at their places there

    this.element = byId("row").content.firstElementChild.cloneNode(true);
    this.element.classList.toggle("starts-paragraph", stored.starts_paragraph);
    this.element.dataset.number = number;
    this.box = this.element.querySelector("textarea");
    this.box.ariaLabel = say("translationOf", number + 1);
    this.box.value = this.text;
    this.part("number").textContent = number + 1;
    this.pointAt(null);
    this.show();
  }

  part(name) {
    return this.element.querySelector(`.${name}`);
  }

  get isConfirmed() {
    return this.typed !== null && this.typed === this.confirmed.at(-1);
  }

  /** What a person typed always stays. */
  takeDraft(draft) {
    const isFirst = !this.draft;
    this.isImproved ||= !isFirst && this.typed === null && draft.text !== this.text;
    this.draft = draft;
    if (this.typed === null) {
      this.useDraft();
    } else if (isFirst) {
      this.words = wordsOf(draft);
      this.moveWords(draft.text, this.text);
    }
    this.show();
  }

  useDraft() {
    const [selected, caret] = [this.selectedWord(), this.box.selectionStart];
    this.typed = null;
    this.words = wordsOf(this.draft);
    if (this.box.value === this.draft.text) return;
    this.box.value = this.text = this.draft.text;
    if (document.activeElement !== this.box) return;
    // The person may be about to type over the selected word.
    const same = this.words.find((word) => word.sourceStart === selected?.sourceStart);
    this.select(same ?? { start: caret, end: caret });
  }

  takeTyping() {
    this.moveWords(this.text, this.box.value);
    this.typed = this.text = this.box.value;
    this.show();
  }

  /** Keep the words that lie outside the stretch that changed. */
  moveWords(before, after) {
    const shorter = Math.min(before.length, after.length);
    let head = 0;
    let tail = 0;
    while (head < shorter && before[head] === after[head]) head++;
    while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
    const growth = after.length - before.length;
    const isLetter = (place) => /[\p{L}\p{M}]/u.test(after[place] ?? "");
    this.words = this.words.flatMap((word) => {
      if (word.end <= head) return word.end === head && isLetter(head) && before !== after ? [] : [word];
      const start = word.start + growth;
      const isUntouched = word.start > before.length - tail || (word.start === before.length - tail && !isLetter(start - 1));
      return isUntouched ? [{ ...word, start, end: word.end + growth }] : [];
    });
  }

  /** Put `choice` in the place of `word`, and leave it selected, so that the next choice is one key away. */
  choose(word, choice) {
    const growth = choice.length - (word.end - word.start);
    const chosen = { ...word, end: word.end + growth, isDoubtful: false };
    const words = this.words.map((other) => {
      if (other.start <= word.start) return other === word ? chosen : other;
      return { ...other, start: other.start + growth, end: other.end + growth };
    });
    this.select(word);
    document.execCommand("insertText", false, choice); // the one way that Ctrl+Z can take back
    this.words = words;
    this.select(chosen);
    this.show();
  }

  select({ start, end }) {
    this.box.focus({ preventScroll: true });
    this.box.setSelectionRange(start, end);
  }

  wordAtCaret() {
    return this.words.find(({ start, end }) => start <= this.box.selectionStart && this.box.selectionEnd <= end);
  }

  selectedWord() {
    return this.words.find(({ start, end }) => start === this.box.selectionStart && this.box.selectionEnd === end);
  }

  textOf(word) {
    return this.text.slice(word.start, word.end);
  }

  sourceOf(word) {
    return this.source.slice(word.sourceStart, word.sourceEnd);
  }

  doubtfulWords() {
    return this.isConfirmed ? [] : this.words.filter((word) => word.isDoubtful);
  }

  /** Mark the source of a word. */
  pointAt(word) {
    showMarked(this.part("source"), this.source, word ? [{ start: word.sourceStart, end: word.sourceEnd }] : []);
  }

  state() {
    if (this.isConfirmed) return "confirmed";
    if (this.typed !== null) return "edited";
    return { memory: "memory", copy: "copiedOver" }[this.draft?.origin] ?? (this.isImproved ? "improved" : null);
  }

  show() {
    const isReady = this.draft || this.typed !== null;
    this.box.readOnly = !isReady;
    // Until the draft comes, the source holds its room, so that the page does not jump.
    showMarked(this.part("marks"), isReady ? this.text : this.source, this.doubtfulWords());
    this.element.classList.toggle("is-confirmed", this.isConfirmed);
    this.part("state").textContent = this.state() ? say(this.state()) : "";
  }
}

function wordsOf(draft) {
  return draft.words.map((word) => {
    const choices = [draft.text.slice(word.start, word.end), ...word.alternatives].filter(Boolean);
    return { ...word, choices: [...new Set(choices)] };
  });
}
