// A table of calls of any length. Only the rows in sight are elements.
import { element, oncePerFrame, swatch } from "./dom.js";

/** @typedef {import("./calls.js").Call} Call */
/** @typedef {import("./scene.js").Scene} Scene */

const ROW_PX = 24;
const SPARE_ROWS = 10;

/**
 * The cells that every row has. The last is the name.
 * @param {Call} call
 * @param {Scene} scene
 */
export function cellsOf(call, { profile, search }) {
  /** @type {(className: string, value: number, weight: number) => HTMLElement} */
  const figure = (className, value, weight) => {
    const share = profile.share(weight);
    const cell = element("div", `figure ${className}`);
    if (weight) cell.append(element("span", "number", profile.amount(value)), element("span", "number muted", share));
    cell.style.setProperty("--share", share);
    return cell;
  };
  const name = element(search.matches(call) ? "mark" : "span", "name", call.name);
  return [
    figure("total", call.total, call.weight),
    figure("self", call.self, call.selfWeight),
    element("div", "function", ...(call.type === "root" ? [] : [swatch(call.type)]), name),
  ];
}

export class Rows {
  /** @type {Call[]} */
  calls = [];
  #body = element("div", "rows");
  #scroller;
  #render;
  #onChoose;
  /** @type {Call | undefined} Where the keyboard is. */
  #current;

  /**
   * @param {HTMLElement} scroller
   * @param {(call: Call) => HTMLElement} render
   * @param {(call: Call, event: MouseEvent | KeyboardEvent) => void} onChoose For a click, Enter or Space.
   */
  constructor(scroller, render, onChoose) {
    this.#scroller = scroller;
    this.#render = render;
    this.#onChoose = onChoose;
    scroller.append(this.#body);
    const drawSoon = oncePerFrame(() => this.#draw());
    new ResizeObserver(drawSoon).observe(scroller);
    scroller.addEventListener("scroll", drawSoon);
  }

  /** @param {Call[]} calls */
  show(calls) {
    this.calls = calls;
    this.#draw();
  }

  /**
   * Goes on from the current row to the next one that passes the test, round the end if need be.
   * @param {number} step
   * @param {(call: Call) => boolean} test
   */
  advance(step, test) {
    const { length } = this.calls;
    let index = this.#current ? this.calls.indexOf(this.#current) : -1;
    if (index < 0 && step < 0) index = 0;
    for (let tries = 0; tries < length; tries++) {
      index = (index + step + length) % length;
      if (test(this.calls[index])) return this.goTo(index);
    }
  }

  /** @param {number} index Of a row, or -1 to stay. */
  goTo(index) {
    if (index < 0) return;
    this.#current = this.calls[index];
    const { scrollTop, clientHeight } = this.#scroller;
    const top = index * ROW_PX;
    if (top < scrollTop || top + 3 * ROW_PX > scrollTop + clientHeight)
      this.#scroller.scrollTop = top - clientHeight / 3;
    this.#draw();
    this.#body.querySelector(".current .name")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { key, target } = event;
    const chooses = (key === "Enter" || key === " ") && target === this.#scroller;
    if (key === "ArrowDown" || key === "ArrowUp") this.advance(key === "ArrowUp" ? -1 : 1, () => true);
    else if (chooses && this.#current) this.#onChoose(this.#current, event);
    else return false;
    return true;
  }

  #draw() {
    this.#body.style.height = `${this.calls.length * ROW_PX}px`;
    const { scrollTop, clientHeight } = this.#scroller;
    const first = Math.max(0, Math.floor(scrollTop / ROW_PX) - SPARE_ROWS);
    const shown = this.calls.slice(first, Math.ceil((scrollTop + clientHeight) / ROW_PX) + SPARE_ROWS);
    this.#body.style.paddingTop = `${first * ROW_PX}px`;
    this.#body.replaceChildren(...shown.map((call) => this.#rowOf(call)));
  }

  /** @param {Call} call */
  #rowOf(call) {
    const row = this.#render(call);
    row.classList.toggle("current", call === this.#current);
    row.addEventListener("click", (event) => {
      if (!getSelection()?.isCollapsed) return; // a name is being copied
      this.#current = call;
      this.#onChoose(call, event);
    });
    return row;
  }
}
