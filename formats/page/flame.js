// The flame graph. The canvas is only as large as the window, and is drawn anew as the levels scroll past.
import { heaviestFirst } from "./calls.js";
import { byId, oncePerFrame } from "./dom.js";
import { LEVEL_PX, Painter } from "./painter.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

/** @typedef {import("./calls.js").Call} Call */
/** @typedef {import("./scene.js").Scene} Scene */
/** @typedef {{call: Call, x: number, y: number, width: number}} Box */

const ANCESTORS_IN_SIGHT = 3;

export class FlameView {
  #scroller = byId("flame", HTMLElement);
  #levels = byId("levels", HTMLElement);
  #canvas = byId("canvas", HTMLCanvasElement);
  #outline = byId("outline", HTMLElement);
  #onZoom;
  /** @type {Scene | undefined} */
  #scene;
  /** @type {Call | undefined} */
  focus;
  /** @type {Box[]} As last drawn. */
  #boxes = [];
  /** From the root's edge of the graph to the window's. */
  #scrolled = 0;

  /** @param {() => void} onZoom */
  constructor(onZoom) {
    this.#onZoom = onZoom;
    const drawSoon = oncePerFrame(() => this.#draw());
    new ResizeObserver(() => this.#layOut()).observe(this.#scroller);
    this.#scroller.addEventListener("scroll", () => {
      this.#scrolled = this.#fromRootEdge(this.#scroller.scrollTop);
      drawSoon();
    });
    this.#canvas.addEventListener("mousemove", (event) => this.#hover(event));
    this.#canvas.addEventListener("mouseleave", () => this.#hover());
    this.#canvas.addEventListener("click", (event) => this.#zoom(this.#boxAt(event)?.call));
  }

  /** @param {Scene} scene */
  show(scene) {
    const isSameWayRound = scene.isInverted === this.#scene?.isInverted;
    this.focus = isSameWayRound ? this.focus?.counterpartIn(scene.root) : scene.root;
    if (!isSameWayRound) this.#scrolled = 0;
    this.#scene = scene;
    this.#layOut();
  }

  reset() {
    this.#zoom(this.#scene?.root);
  }

  /** @param {number} step */
  goToMatch(step) {
    if (!this.#scene) return;
    const matches = this.#scene.search.outermostIn(this.#scene.root);
    const current = matches.findIndex((match) => match === this.focus);
    this.#zoom(matches.at(current < 0 && step < 0 ? -1 : (current + step) % matches.length));
  }

  /** @param {KeyboardEvent} event */
  press({ key }) {
    if (!this.focus || !key.startsWith("Arrow")) return false;
    const { parent, children } = this.focus;
    const siblings = parent?.children ?? [];
    if (key === "ArrowLeft") this.#zoom(siblings[siblings.indexOf(this.focus) - 1]);
    else if (key === "ArrowRight") this.#zoom(siblings[siblings.indexOf(this.focus) + 1]);
    else if ((key === "ArrowDown") === this.#hangsDown) this.#zoom([...children].sort(heaviestFirst)[0]);
    else this.#zoom(parent ?? undefined);
    return true;
  }

  get #hangsDown() {
    return this.#scene?.isInverted !== this.#scene?.isFlipped;
  }

  /**
   * Converts between scrollTop and the distance from the root's edge, either way.
   * @param {number} distance
   */
  #fromRootEdge(distance) {
    const { scrollHeight, clientHeight } = this.#scroller;
    return this.#hangsDown ? distance : scrollHeight - clientHeight - distance;
  }

  /** @param {Call | undefined} call */
  #zoom(call) {
    if (!call) return;
    this.focus = call;
    const wanted = Math.max(0, call.depth - ANCESTORS_IN_SIGHT) * LEVEL_PX;
    const isInSight = wanted >= this.#scrolled && wanted < this.#scrolled + this.#scroller.clientHeight / 2;
    if (!isInSight) this.#scrolled = wanted;
    this.#hover();
    this.#layOut();
    this.#onZoom();
  }

  #layOut() {
    const { clientHeight } = this.#scroller;
    if (!this.focus || clientHeight === 0) return;
    this.#canvas.style.height = `${clientHeight}px`;
    this.#levels.style.height = `${Math.max(clientHeight, (this.focus.depth + this.focus.height + 1) * LEVEL_PX)}px`;
    this.#scroller.scrollTop = this.#fromRootEdge(this.#scrolled);
    this.#scrolled = this.#fromRootEdge(this.#scroller.scrollTop);
    this.#draw();
  }

  /**
   * The frames in the window. Each pixel goes to the one that covers its middle, so that a crowd of narrow frames leaves
   * no gap, and the work depends on the window and not on the profile.
   * @param {Call} focus
   */
  #boxesInSight(focus) {
    const { clientWidth, clientHeight } = this.#canvas;
    /** @type {Box[]} */
    const boxes = [];
    /** @type {(call: Call, x: number, width: number) => boolean} Says whether the window goes on beyond it. */
    const place = (call, x, width) => {
      const distance = call.depth * LEVEL_PX - this.#scrolled;
      const y = this.#hangsDown ? distance : clientHeight - LEVEL_PX - distance;
      if (distance > -LEVEL_PX && distance < clientHeight) boxes.push({ call, x, y, width });
      return distance < clientHeight;
    };
    /** @param {number} weight */
    const pixels = (weight) => Math.round((weight / focus.weight) * clientWidth);

    for (const call of focus.path) place(call, 0, clientWidth);
    const callers = [{ caller: focus, start: 0 }];
    for (const { caller, start } of callers) {
      let before = start;
      for (const call of caller.children) {
        const x = pixels(before);
        const width = pixels(before + call.weight) - x;
        if (width > 0 && place(call, x, width)) callers.push({ caller: call, start: before });
        before += call.weight;
      }
    }
    return boxes;
  }

  #draw() {
    if (!this.#scene || !this.focus) return;
    const { search } = this.#scene;
    const painter = new Painter(this.#canvas);
    this.#boxes = this.#boxesInSight(this.focus);
    for (const box of this.#boxes) {
      const isAside = search.isActive || box.call.depth < this.focus.depth;
      painter.paint(box.call, box, search.matches(box.call) ? "match" : isAside ? "faded" : "plain");
    }
    this.#hover();
  }

  /** @param {MouseEvent} pointer */
  #boxAt(pointer) {
    const { left, top } = this.#canvas.getBoundingClientRect();
    const [px, py] = [pointer.clientX - left, pointer.clientY - top];
    return this.#boxes.find(({ x, y, width }) => px >= x && px < x + width && py >= y && py < y + LEVEL_PX);
  }

  /** @param {MouseEvent} [pointer] */
  #hover(pointer) {
    const box = pointer && this.#boxAt(pointer);
    this.#outline.hidden = !box;
    this.#canvas.style.cursor = box ? "pointer" : "";
    if (!box || !this.#scene) return hideTooltip();
    this.#outline.style.translate = `${box.x}px ${box.y + this.#scroller.scrollTop}px`;
    this.#outline.style.width = `${Math.max(box.width - 1, 1)}px`;
    showTooltip(box.call, this.#scene, pointer);
  }
}
