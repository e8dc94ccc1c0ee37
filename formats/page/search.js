// Which names a search matches.
import { heaviestFirst, walk } from "./calls.js";

/** @typedef {import("./calls.js").Call} Call */

/**
 * The regular expression that matches just this text.
 * @param {string} text
 */
export function literalPattern(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

export class Search {
  /** @type {Map<string, boolean>} */
  #verdicts = new Map();
  #pattern;
  /** It is no regular expression, as a pasted `(*Server).Serve` is not, and is looked for as it stands. */
  isLiteral = false;

  /** @param {string} text */
  constructor(text) {
    this.isActive = text !== "";
    try {
      this.#pattern = new RegExp(text);
    } catch {
      this.#pattern = new RegExp(literalPattern(text));
      this.isLiteral = true;
    }
  }

  /** @param {Call} call */
  matches({ name, type }) {
    if (!this.isActive || type === "root") return false;
    if (!this.#verdicts.has(name)) this.#verdicts.set(name, this.#pattern.test(name));
    return this.#verdicts.get(name) === true;
  }

  /**
   * The matches at or below a call that are not inside another, so that their weights add up. Heaviest first.
   * @param {Call} start
   */
  outermostIn(start) {
    /** @type {Call[]} */
    const found = [];
    if (!this.isActive) return found;
    walk(start, (call) => {
      if (!this.matches(call)) return call.children;
      found.push(call);
      return [];
    });
    return found.sort(heaviestFirst);
  }
}
