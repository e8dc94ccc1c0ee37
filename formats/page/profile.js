// The data that formats/page.c writes, and its values as people read them.
import { Call, callersOf, sumUp } from "./calls.js";

/**
 * @typedef {object} ProfileData
 * @property {string} quantity Such as "CPU time".
 * @property {string} unit Such as "nanoseconds".
 * @property {"time" | "bytes" | "other"} dimension
 * @property {number} scale From the unit to nanoseconds or bytes.
 * @property {number} decimals The values of calls are ten to this power too large.
 * @property {`${number}`} total In digits, as it may be too large for a number to be exact.
 * @property {string} omission A sentence on what is left out, or empty.
 * @property {string} service Empty unless there is just one.
 * @property {string} time Empty if unknown.
 * @property {string[]} types Of frames.
 * @property {string[]} names
 * @property {number[]} calls Four numbers each: how many calls back its caller is, name, type and self value. The
 *   first is the root.
 */

const LADDERS = {
  time: { step: 1000, units: ["ns", "µs", "ms", "s"] },
  bytes: { step: 1024, units: ["B", "KiB", "MiB", "GiB", "TiB"] },
};

const exactFormat = new Intl.NumberFormat("en-US", { maximumFractionDigits: 20 });
const roundFormat = new Intl.NumberFormat("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 2 });

export class Profile {
  /** @type {Call | undefined} */
  #callers;

  /** @param {ProfileData} data */
  constructor(data) {
    this.data = data;
    const { calls: numbers, names, types } = data;
    const calls = [new Call(null, "all", "root")];
    for (let i = 4; i < numbers.length; i += 4) {
      calls.push(new Call(calls[calls.length - numbers[i]], names[numbers[i + 1]], types[numbers[i + 2]]));
    }
    calls.forEach((call, i) => call.addSelf(numbers[4 * i + 3]));
    this.root = sumUp(calls);
  }

  /** The tree turned around: under the root are the functions that ran, and under each one its callers. */
  get callers() {
    return (this.#callers ??= callersOf(this.root));
  }

  /**
   * Such as "9.68 s". What is neither time nor bytes stays a number.
   * @param {number} value
   */
  amount(value) {
    const { dimension, scale, decimals } = this.data;
    if (dimension === "other") return exactFormat.format(value / 10 ** decimals);
    const { step, units } = LADDERS[dimension];
    let size = value * scale;
    let rung = 0;
    for (; rung < units.length - 1 && Math.abs(size) >= step; rung++) size /= step;
    return `${(rung ? roundFormat : exactFormat).format(size)} ${units[rung]}`;
  }

  /** Such as "9,680,000,000 nanoseconds". */
  get exactTotal() {
    return `${exactFormat.format(this.data.total)} ${this.data.unit}`.trim();
  }

  /**
   * @param {number} weight
   * @param {number} whole
   */
  share(weight, whole = this.root.weight) {
    return `${(whole ? (100 * weight) / whole : 0).toFixed(2)}%`;
  }
}
