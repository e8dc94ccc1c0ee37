// The choice of service, metric and time range. It is kept in the address, so that a view can be bookmarked.
import { byId } from "../../../formats/page/dom.js";

/** @typedef {{selector: string, label: string}} Metric */
/**
 * What the route /catalog answers.
 * @typedef {object} Catalog
 * @property {number} version
 * @property {number} retention_seconds
 * @property {boolean} evicted
 * @property {{name: string, metrics: Metric[]}[]} services
 * @property {Metric[]} metrics
 */

const RANGES_SECONDS = [10, 60, 300, 900, 3600, 21600, 86400];

/** @param {number} seconds */
function rangeLabel(seconds) {
  const [size, unit] = seconds % 3600 === 0 ? [3600, "hour"] : seconds % 60 === 0 ? [60, "minute"] : [1, "second"];
  return seconds === size ? `Last ${unit}` : `Last ${seconds / size} ${unit}s`;
}

export class Pickers {
  /** An absent one means all services, the first metric, or the whole retention. */
  chosen = new URLSearchParams(location.search);
  /** @type {Catalog | undefined} */
  #catalog;

  /** @param {() => void} onChange */
  constructor(onChange) {
    for (const name of ["service", "metric", "last"]) {
      const picker = byId(name, HTMLSelectElement);
      picker.addEventListener("change", () => {
        if (picker.value) this.chosen.set(name, picker.value);
        else this.chosen.delete(name);
        if (name === "service") this.#keepMetricIfOffered();
        history.replaceState(null, "", this.chosen.size ? `?${this.chosen}` : location.pathname);
        onChange();
      });
    }
  }

  /**
   * Offers what the catalog has, and returns the query for what is then picked.
   * @param {Catalog} catalog
   */
  offer(catalog) {
    this.#catalog = catalog;
    const services = catalog.services.map(({ name }) => new Option(name, name));
    const metrics = this.#metrics.map(({ label, selector }) => new Option(label, selector));
    const ranges = RANGES_SECONDS.filter((seconds) => seconds < catalog.retention_seconds);
    const whole = catalog.evicted ? "All that fits in memory" : rangeLabel(catalog.retention_seconds);
    return new URLSearchParams([
      this.#fill("service", [new Option("All", ""), ...services]),
      this.#fill("metric", metrics),
      this.#fill("last", [new Option(whole, ""), ...ranges.reverse().map((s) => new Option(rangeLabel(s), `${s}s`))]),
    ]);
  }

  /**
   * None once the user has chosen a service or a metric.
   * @param {string | null} metric
   */
  servicesWithout(metric) {
    if (!this.#catalog || this.chosen.has("service") || this.chosen.has("metric")) return [];
    const lacking = this.#catalog.services.filter(({ metrics }) => !metrics.some((each) => each.selector === metric));
    return lacking.map(({ name }) => name);
  }

  get #metrics() {
    const service = this.chosen.get("service");
    return (service ? this.#catalog?.services.find(({ name }) => name === service) : this.#catalog)?.metrics ?? [];
  }

  #keepMetricIfOffered() {
    if (!this.#metrics.some(({ selector }) => selector === this.chosen.get("metric"))) this.chosen.delete("metric");
  }

  /**
   * A choice stays even while it has no data. Options are replaced only if they differ, as that closes an open list.
   * @param {string} name
   * @param {HTMLOptionElement[]} options
   */
  #fill(name, options) {
    const picker = byId(name, HTMLSelectElement);
    const wanted = this.chosen.get(name);
    if (wanted && !options.some(({ value }) => value === wanted)) options.push(new Option(wanted, wanted));
    const areOffered = options.length === picker.length && options.every((each, i) => each.isEqualNode(picker[i]));
    if (!areOffered) {
      picker.replaceChildren();
      for (const option of options) picker.add(option);
    }
    const value = wanted || (options[0]?.value ?? "");
    if (picker.value !== value) picker.value = value;
    return [name, value];
  }
}
