// The three views of a profile, and the controls that they share. Its elements are in viewer.html.
import { byId, element, swatch } from "./dom.js";
import { FlameView } from "./flame.js";
import { Profile } from "./profile.js";
import { Search, literalPattern } from "./search.js";
import { followTheme } from "./theme.js";
import { TopView } from "./top.js";
import { TreeView } from "./tree.js";

/** @typedef {import("./scene.js").Scene} Scene */
/** @typedef {import("./scene.js").View} View */

/** The keys that stand for buttons. */
const SHORTCUTS = new Map([
  ["0", "reset"],
  ["c", "callers"],
  ["d", "theme"],
  ["i", "flip"],
  ["n", "next"],
  ["N", "previous"],
  ["?", "help-button"],
]);

/**
 * What a search has found: its share of the focus or, if that is a match itself, which one it is.
 * @param {Scene} scene
 * @param {import("./calls.js").Call} focus
 */
function verdictOf({ profile, root, search }, focus) {
  const all = search.matches(focus) ? search.outermostIn(root) : [];
  if (all.includes(focus)) return `Match ${all.indexOf(focus) + 1} of ${all.length}`;
  const weight = search.outermostIn(focus).reduce((sum, match) => sum + match.weight, 0);
  return (
    (weight ? `${profile.share(weight, focus.weight)} matched` : "No match") + (search.isLiteral ? " as text" : "")
  );
}

export class Viewer {
  #frame = byId("viewer", HTMLElement);
  #field = byId("search", HTMLInputElement);
  /** @type {Record<string, View>} */
  #views = {
    flame: new FlameView(() => this.#describeFocus()),
    tree: new TreeView(),
    top: new TopView((name) => {
      this.#open("flame");
      this.#find(`^${literalPattern(name)}$`);
    }),
  };
  #viewName = "flame";
  #search = new Search("");
  /** @type {Scene | undefined} */
  #scene;
  /** @type {Profile | undefined} */
  #profile;

  /** @param {string} viewName The one to start with. */
  constructor(viewName) {
    /** @type {(id: string, act: (button: HTMLElement) => void) => void} */
    const onClick = (id, act) => byId(id, HTMLElement).addEventListener("click", () => act(byId(id, HTMLElement)));
    for (const name of Object.keys(this.#views)) onClick(`${name}-tab`, () => this.#open(name));
    for (const id of ["callers", "flip"]) onClick(id, (button) => this.#toggle(button));
    onClick("next", () => this.#view.goToMatch?.(1));
    onClick("previous", () => this.#view.goToMatch?.(-1));
    onClick("reset", () => this.#reset());
    onClick("help-button", () => byId("help", HTMLDialogElement).showModal());
    const switchTheme = followTheme(() => this.#update());
    onClick("theme", switchTheme);
    this.#field.addEventListener("input", () => this.#find(this.#field.value));
    addEventListener("keydown", (event) => this.#press(event));
    for (const entry of byId("legend", HTMLElement).querySelectorAll("li")) {
      entry.prepend(swatch(entry.dataset.type ?? ""));
    }
    this.#open(viewName);
  }

  /**
   * Keeps the zoom, the search and what is open, so that live data does not move the user.
   * @param {import("./profile.js").ProfileData} data
   */
  show(data) {
    const profile = (this.#profile = new Profile(data));
    const total = profile.amount(profile.root.total);
    document.title = [data.quantity, data.service, "profcol"].filter(Boolean).join(" · ");
    byId("quantity", HTMLElement).textContent = data.quantity;
    byId("total", HTMLElement).textContent = data.dimension === "other" ? profile.exactTotal : total;
    const details = [data.dimension !== "other" && profile.exactTotal, data.service, data.time];
    byId("details", HTMLElement).textContent = details.filter(Boolean).join("  ·  ");
    byId("nothing", HTMLElement).hidden = profile.root.weight > 0;
    byId("omission", HTMLElement).textContent = data.omission;
    byId("omission", HTMLElement).hidden = !data.omission;
    this.#update();
  }

  get #view() {
    return this.#views[this.#viewName];
  }

  /** @param {string} name */
  #open(name) {
    this.#viewName = this.#frame.dataset.view = name;
    for (const each of Object.keys(this.#views)) byId(`${each}-tab`, HTMLElement).ariaPressed = String(each === name);
    this.#update();
  }

  /** @param {HTMLElement} button */
  #toggle(button) {
    button.ariaPressed = String(button.ariaPressed !== "true");
    this.#update();
  }

  /** @param {string} text */
  #find(text) {
    this.#field.value = text;
    this.#search = new Search(text);
    this.#update();
  }

  #reset() {
    this.#find("");
    this.#view.reset();
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { key, target, shiftKey } = event;
    const isChord = event.ctrlKey || event.metaKey || event.altKey;
    const isTyping = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
    const button = SHORTCUTS.get(shiftKey && SHORTCUTS.has(key) ? key : key.toLowerCase());
    if (this.#frame.hidden || document.querySelector("dialog[open]")) return;
    if (isChord ? key === "f" && !event.altKey : key === "/" && !isTyping) {
      this.#field.focus();
      this.#field.select();
    } else if (key === "Escape" && (target === this.#field || !isTyping)) {
      this.#find("");
      this.#field.blur();
    } else if (key === "Enter" && target === this.#field) {
      this.#view.goToMatch?.(shiftKey ? -1 : 1);
    } else if (!isTyping && !isChord && this.#view.press(event)) {
      byId(this.#viewName, HTMLElement).focus({ preventScroll: true });
    } else if (button && !isChord && !isTyping && byId(button, HTMLElement).offsetParent) {
      byId(button, HTMLElement).click();
    } else {
      return;
    }
    event.preventDefault();
  }

  #update() {
    const profile = this.#profile;
    if (!profile) return;
    const isInverted = byId("callers", HTMLElement).ariaPressed === "true";
    const isFlipped = byId("flip", HTMLElement).ariaPressed === "true";
    const root = isInverted ? profile.callers : profile.root;
    this.#scene = { profile, root, search: this.#search, isInverted, isFlipped };
    this.#frame.classList.toggle("inverted", isInverted);
    this.#frame.classList.toggle("searching", this.#search.isActive);
    this.#view.show(this.#scene);
    this.#describeFocus();
  }

  #describeFocus() {
    if (!this.#scene) return;
    const { profile, root, search } = this.#scene;
    const focus = this.#view.focus ?? root;
    const figures = `${profile.amount(focus.total)} (${profile.share(focus.weight)})`;
    const zoom = focus === root ? [] : [element("span", "name", focus.name), element("b", "number", figures)];
    byId("focus", HTMLElement).replaceChildren(...zoom);

    byId("matched", HTMLElement).textContent = search.isActive ? verdictOf(this.#scene, focus) : "";
  }
}
