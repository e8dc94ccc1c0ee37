// Elements. Text goes in only as textContent, so that a name is never read as markup.

/**
 * The element of the page that has this id.
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
export function byId(id, type) {
  const found = document.getElementById(id);
  if (found instanceof type) return found;
  throw new Error(`the page has no ${type.name} #${id}`);
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} content
 */
export function element(tag, className, ...content) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...content);
  return made;
}

/**
 * A dot in the colour of a frame type.
 * @param {string} type
 */
export function swatch(type) {
  const dot = element("i", "swatch");
  dot.style.setProperty("--hue", `var(--hue-${type})`);
  return dot;
}

/**
 * Makes a function that does the work once before the next paint, however often it is called.
 * @param {() => void} work
 */
export function oncePerFrame(work) {
  let isPending = false;
  return () => {
    if (isPending) return;
    isPending = true;
    requestAnimationFrame(() => {
      isPending = false;
      work();
    });
  };
}
