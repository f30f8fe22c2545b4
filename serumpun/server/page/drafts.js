// Only the drafts near the screen are fetched, and fetched again when the model learns. So length costs nothing.

import { get } from "./connection.js";
import { make } from "./elements.js";

const PAGE = 20; // rows
const RETRY_MS = 1500;

export class Drafts {
  constructor(job, rows, onArrival) {
    this.job = job;
    this.onArrival = onArrival;
    this.isFetching = false;
    this.pages = [];
    for (let first = 0; first < rows.length; first += PAGE) {
      const own = rows.slice(first, first + PAGE);
      const element = make("div", { className: "page" }, ...own.map((row) => row.element));
      this.pages.push({ first, rows: own, element, isNear: false, isFresh: false });
    }
    this.observer = new IntersectionObserver((entries) => this.noteScrolling(entries), { rootMargin: "50% 0px" });
    for (const { element } of this.pages) this.observer.observe(element);
  }

  noteScrolling(entries) {
    const isNear = new Map(entries.map((entry) => [entry.target, entry.isIntersecting]));
    for (const page of this.pages) page.isNear = isNear.get(page.element) ?? page.isNear;
    this.fetchNear();
  }

  renew() {
    for (const page of this.pages) page.isFresh = false;
    this.fetchNear();
  }

  close() {
    this.observer.disconnect();
    this.pages = [];
  }

  /** The page that is being typed in comes first. */
  nextPage() {
    const stale = this.pages.filter((page) => page.isNear && !page.isFresh);
    return stale.find(({ element }) => element.contains(document.activeElement)) ?? stale[0];
  }

  async fetchNear() {
    if (this.isFetching) return;
    this.isFetching = true;
    for (let page = this.nextPage(); page; page = this.nextPage()) {
      page.isFresh = true;
      try {
        const drafts = await get(`desk/${this.job}/drafts?first=${page.first}&count=${PAGE}`);
        drafts.forEach((draft, place) => page.rows[place].takeDraft(draft));
        this.onArrival(null);
      } catch (error) {
        page.isFresh = false;
        this.onArrival(error);
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
    this.isFetching = false;
  }
}
