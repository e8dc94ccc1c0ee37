// The table of functions, by falling self value or total.
import { functionsOf, heaviestFirst } from "./calls.js";
import { byId, element } from "./dom.js";
import { Rows, cellsOf } from "./rows.js";

/** @typedef {import("./calls.js").Call} Call */
/** @typedef {import("./scene.js").Scene} Scene */

export class TopView {
  #bySelf = byId("by-self", HTMLElement);
  #byTotal = byId("by-total", HTMLElement);
  #rows;
  /** @type {Scene | undefined} */
  #scene;
  /** @type {Call[]} */
  #functions = [];

  /** @param {(name: string) => void} onChoose */
  constructor(onChoose) {
    this.#rows = new Rows(
      byId("top", HTMLElement),
      (call) => element("div", "row", ...cellsOf(call, /** @type {Scene} */ (this.#scene))),
      (call) => onChoose(call.name),
    );
    for (const column of [this.#bySelf, this.#byTotal]) column.addEventListener("click", () => this.#sortBy(column));
  }

  /** @param {Scene} scene */
  show(scene) {
    if (scene.profile !== this.#scene?.profile) {
      this.#functions = functionsOf(scene.profile.root).sort((a, b) => (a.name < b.name ? -1 : 1));
    }
    this.#scene = scene;
    this.#list();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    return this.#rows.press(event);
  }

  reset() {
    this.#sortBy(this.#bySelf);
  }

  /** @param {HTMLElement} column */
  #sortBy(column) {
    for (const each of [this.#bySelf, this.#byTotal]) each.ariaPressed = String(each === column);
    this.#list();
  }

  #list() {
    const search = this.#scene?.search;
    const listed = this.#functions.filter((each) => !search?.isActive || search.matches(each)).sort(heaviestFirst);
    if (this.#bySelf.ariaPressed === "true") listed.sort((a, b) => b.selfWeight - a.selfWeight);
    this.#rows.show(listed);
  }
}
