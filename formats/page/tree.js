// The call tree, with children by falling total.
import { heaviestFirst, walk } from "./calls.js";
import { byId, element } from "./dom.js";
import { Rows, cellsOf } from "./rows.js";

/** @typedef {import("./calls.js").Call} Call */
/** @typedef {import("./scene.js").Scene} Scene */

export class TreeView {
  #rows = new Rows(
    byId("tree", HTMLElement),
    (call) => this.#render(call),
    (call, event) => this.#toggle(call, event.altKey),
  );
  /** @type {Scene | undefined} */
  #scene;
  /** @type {Set<Call>} The parent of an open call is open too. */
  #open = new Set();
  /** @type {Call[]} These close again when the search changes, as it does with each letter typed. */
  #openedBySearch = [];

  constructor() {
    byId("expand", HTMLElement).addEventListener("click", () => this.#expandAll());
    byId("collapse", HTMLElement).addEventListener("click", () => this.reset());
  }

  /** @param {Scene} scene */
  show(scene) {
    const before = this.#scene;
    this.#scene = scene;
    const isSameWayRound = scene.isInverted === before?.isInverted;
    if (!isSameWayRound) this.#open = new Set([scene.root]);
    else if (scene.root !== before.root) this.#carryOver(before.root, scene.root);
    const isNewSearch = !isSameWayRound || scene.search !== before.search;
    if (isNewSearch) this.#openMatches(scene);
    this.#list();
    if (isNewSearch) this.#rows.goTo(this.#rows.calls.findIndex((call) => scene.search.matches(call)));
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    return this.#rows.press(event);
  }

  reset() {
    this.#open = new Set(this.#scene && [this.#scene.root]);
    this.#list();
  }

  /** @param {number} step */
  goToMatch(step) {
    this.#rows.advance(step, (call) => this.#scene?.search.matches(call) === true);
  }

  /**
   * Opens in a newer tree what was open in the older.
   * @param {Call} olderRoot
   * @param {Call} newerRoot
   */
  #carryOver(olderRoot, newerRoot) {
    const wasOpen = this.#open;
    this.#open = new Set();
    const pairs = wasOpen.has(olderRoot) ? [[olderRoot, newerRoot]] : [];
    for (const [older, newer] of pairs) {
      this.#open.add(newer);
      const byName = new Map(newer.children.map((child) => [child.name, child]));
      for (const child of older.children) {
        const counterpart = wasOpen.has(child) && byName.get(child.name);
        if (counterpart) pairs.push([child, counterpart]);
      }
    }
  }

  /** @param {Scene} scene */
  #openMatches({ root, search }) {
    if (search.isActive) for (const call of this.#openedBySearch) this.#close(call);
    this.#openedBySearch = [];
    walk(root, (call) => {
      if (!search.matches(call)) return call.children;
      for (let above = call.parent; above && !this.#open.has(above); above = above.parent) {
        this.#open.add(above);
        this.#openedBySearch.push(above);
      }
      return call.children;
    });
  }

  #expandAll() {
    if (this.#scene) this.#openFrom(this.#scene.root, true);
    this.#list();
  }

  /**
   * Goes on through any chain of only children, as there is nothing to choose there.
   * @param {Call} start
   * @param {boolean} wholly
   */
  #openFrom(start, wholly) {
    walk(start, (call) => {
      this.#open.add(call);
      return wholly || call.children.length === 1 ? call.children : [];
    });
  }

  /**
   * @param {Call} call
   * @param {boolean} wholly
   */
  #toggle(call, wholly) {
    if (wholly || !this.#open.has(call)) this.#openFrom(call, wholly);
    else this.#close(call);
    this.#list();
  }

  /** @param {Call} start */
  #close(start) {
    walk(start, (call) => (this.#open.delete(call) ? call.children : []));
  }

  #list() {
    /** @type {Call[]} */
    const calls = [];
    if (!this.#scene) return;
    walk(this.#scene.root, (call) => {
      calls.push(call);
      return this.#open.has(call) ? [...call.children].sort(heaviestFirst) : [];
    });
    this.#rows.show(calls);
  }

  /** @param {Call} call */
  #render(call) {
    const cells = cellsOf(call, /** @type {Scene} */ (this.#scene));
    cells[cells.length - 1].prepend(element("i", "twisty"));
    const row = element("div", "row", ...cells);
    row.style.setProperty("--depth", String(call.depth));
    row.role = "treeitem";
    row.ariaLevel = String(call.depth + 1);
    if (call.children.length) row.ariaExpanded = String(this.#open.has(call));
    return row;
  }
}
