// What the viewer and its views say to each other.

/**
 * All that a view shows. It never changes; the viewer hands over a new one.
 * @typedef {object} Scene
 * @property {import("./profile.js").Profile} profile
 * @property {import("./calls.js").Call} root The profile's own, or that of its callers.
 * @property {import("./search.js").Search} search
 * @property {boolean} isInverted
 * @property {boolean} isFlipped
 */

/**
 * @typedef {object} View
 * @property {(scene: Scene) => void} show Keeps the user's place, as far as the new scene has it.
 * @property {() => void} reset
 * @property {(event: KeyboardEvent) => boolean} press Says whether the key meant something to it.
 * @property {import("./calls.js").Call | undefined} [focus] What it is zoomed to, if it can zoom.
 * @property {(step: number) => void} [goToMatch] To the next, or with -1 to the one before.
 */

export {};
