// Draws the frames of a flame graph on a canvas.

/** @typedef {import("./calls.js").Call} Call */
/** @typedef {"plain" | "faded" | "match"} Emphasis */

export const LEVEL_PX = 18;
const TEXT_INSET_PX = 4;
const NARROWEST_LABEL_PX = 28;
const NARROWEST_GLYPH_PX = 3;
const SHADE_STEPS = [-4, -3, -2, -1, 0, 1, 2, 3];
const LABEL_COLOURS = { plain: "--frame-text", faded: "--text", match: "--match-text" };

/**
 * Without the package, which is the part that neighbours share: `HashMap.get`, `http.(*conn).serve`.
 * @param {string} name
 */
function withoutPackage(name) {
  return name.replace(/^(?:[a-z_][\w-]*[./])+(?=[A-Z][\w$]*\.)|^[\w./-]*\//, "") || name;
}

/**
 * One of the eight shades, and always the same for a name, so that neighbours of one type can be told apart.
 * @param {string} name
 */
function shadeOf(name) {
  let hash = 0;
  for (let i = Math.max(0, name.length - 32); i < name.length; i++) {
    hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
  }
  return hash >>> 29;
}

/** Good for one drawing, as it takes the canvas's size and the theme as they are now. */
export class Painter {
  #context;
  #style;
  /** @type {Map<string, string>} */
  #settings = new Map();
  /** @type {Map<string, string[]>} For each frame type. */
  #shades = new Map();

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
    this.#style = getComputedStyle(canvas);
    this.#context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.#context.scale(devicePixelRatio, devicePixelRatio);
    this.#context.font = `12px ${this.#style.fontFamily}`;
    this.#context.textBaseline = "middle";
  }

  /**
   * @param {Call} call
   * @param {{x: number, y: number, width: number}} place
   * @param {Emphasis} emphasis
   */
  paint(call, { x, y, width }, emphasis) {
    const context = this.#context;
    context.globalAlpha = emphasis === "faded" ? 0.35 : 1;
    context.fillStyle = emphasis === "match" ? this.#setting("--match") : this.#colourOf(call);
    context.fillRect(x, y, width > 3 ? width - 1 : width, LEVEL_PX - 1);
    if (width < NARROWEST_LABEL_PX) return;
    context.globalAlpha = emphasis === "faded" ? 0.65 : 1;
    context.fillStyle = this.#setting(LABEL_COLOURS[emphasis]);
    context.fillText(this.#fit(call.name, width - 2 * TEXT_INSET_PX), x + TEXT_INSET_PX, y + LEVEL_PX / 2);
  }

  /** @param {string} property Of style.css. */
  #setting(property) {
    if (!this.#settings.has(property)) this.#settings.set(property, this.#style.getPropertyValue(property));
    return this.#settings.get(property) ?? "";
  }

  /** @param {Call} call */
  #colourOf({ name, type, total }) {
    if (type === "root") return this.#setting("--root-frame");
    return this.#shadesOf(total < 0 ? "loss" : type)[shadeOf(name)];
  }

  /** @param {string} type */
  #shadesOf(type) {
    const known = this.#shades.get(type);
    if (known) return known;
    const [hue, saturation, lightness] = [`--hue-${type}`, "--frame-saturation", "--frame-lightness"].map((property) =>
      Number(this.#setting(property)),
    );
    const shades = SHADE_STEPS.map((step) => `hsl(${hue + 1.8 * step} ${saturation}% ${lightness + 1.1 * step}%)`);
    this.#shades.set(type, shades);
    return shades;
  }

  /**
   * @param {string} name
   * @param {number} room
   */
  #fit(name, room) {
    const longest = Math.ceil(room / NARROWEST_GLYPH_PX);
    if (name.length <= longest && this.#context.measureText(name).width <= room) return name;
    const short = withoutPackage(name.slice(0, longest + 256)).slice(0, longest);
    const width = this.#context.measureText(short).width;
    if (width <= room && name.endsWith(short)) return short;
    let kept = Math.min(short.length, Math.floor((short.length * room) / width));
    while (kept > 0 && this.#context.measureText(`${short.slice(0, kept)}…`).width > room) kept--;
    return kept > 1 ? `${short.slice(0, kept)}…` : "";
  }
}
