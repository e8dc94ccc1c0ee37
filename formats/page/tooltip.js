// The figures of the frame under the pointer.
import { byId, element, swatch } from "./dom.js";

/** @typedef {import("./calls.js").Call} Call */
/** @typedef {import("./scene.js").Scene} Scene */

const POINTER_GAP_PX = 14;
const tooltip = byId("tooltip", HTMLElement);

/**
 * @param {Call} call
 * @param {Scene} scene
 * @param {MouseEvent} pointer
 */
export function showTooltip(call, { profile, isInverted }, pointer) {
  /** @type {(label: string, value: number, weight: number) => HTMLElement[]} */
  const figure = (label, value, weight) => [
    element("span", "muted", label),
    element("b", "number", profile.amount(value)),
    element("span", "number", profile.share(weight)),
  ];
  const figures = figure("Total", call.total, call.weight);
  if (!isInverted) figures.push(...figure("Self", call.self, call.selfWeight));
  const legend = document.querySelector(`#legend [data-type="${call.type}"]`);
  tooltip.replaceChildren(element("div", "name", call.name), element("div", "figures", ...figures));
  if (legend) tooltip.append(element("div", "muted", swatch(call.type), legend.textContent ?? ""));
  tooltip.hidden = false;

  /** @type {(at: number, size: number, room: number) => number} */
  const beside = (at, size, room) =>
    at + POINTER_GAP_PX + size <= room ? at + POINTER_GAP_PX : Math.max(0, at - POINTER_GAP_PX - size);
  const x = beside(pointer.clientX, tooltip.offsetWidth, innerWidth);
  const y = beside(pointer.clientY, tooltip.offsetHeight, innerHeight);
  tooltip.style.translate = `${x}px ${y}px`;
}

export function hideTooltip() {
  tooltip.hidden = true;
}
