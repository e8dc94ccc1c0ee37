// Call trees. Nothing here recurses, as a stack may be deeper than the browser's own.

/**
 * A function on one call path. A value is negative where a difference of two profiles has a loss, so widths and shares
 * go by weight, which is the value without its sign.
 */
export class Call {
  /** @type {Call[]} In the order of their names. */
  children = [];
  self = 0;
  total = 0;
  selfWeight = 0;
  weight = 0;
  /** The levels below it. */
  height = 0;

  /**
   * @param {Call | null} parent
   * @param {string} name
   * @param {string} type
   */
  constructor(parent, name, type) {
    this.parent = parent;
    this.name = name;
    this.type = type;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    parent?.children.push(this);
  }

  /** @param {number} value */
  addSelf(value) {
    this.self += value;
    this.selfWeight += Math.abs(value);
  }

  /** The calls from the root to this one. */
  get path() {
    const path = [];
    for (let call = /** @type {Call | null} */ (this); call; call = call.parent) path.push(call);
    return path.reverse();
  }

  /**
   * The call of another tree that is on the same path, or as far along it as that tree goes.
   * @param {Call} root
   */
  counterpartIn(root) {
    let found = root;
    for (const { name } of this.path.slice(1)) {
      const next = found.children.find((child) => child.name === name);
      if (!next) break;
      found = next;
    }
    return found;
  }
}

/**
 * @param {Call} a
 * @param {Call} b
 */
export function heaviestFirst(a, b) {
  return b.weight - a.weight;
}

/**
 * Finishes a tree, and returns its root.
 * @param {Call[]} calls All of it, with each caller before its calls.
 */
export function sumUp(calls) {
  for (let i = calls.length - 1; i >= 0; i--) {
    const call = calls[i];
    call.total += call.self;
    call.weight += call.selfWeight;
    call.children.sort((a, b) => (a.name < b.name ? -1 : 1));
    if (!call.parent) continue;
    call.parent.total += call.total;
    call.parent.weight += call.weight;
    call.parent.height = Math.max(call.parent.height, call.height + 1);
  }
  return calls[0];
}

/**
 * Goes depth first.
 * @param {Call} start
 * @param {(call: Call) => Call[]} visit Returns the children to go on to, in order.
 */
export function walk(start, visit) {
  const waiting = [start];
  for (let call; (call = waiting.pop());) {
    const next = visit(call);
    for (let i = next.length - 1; i >= 0; i--) waiting.push(next[i]);
  }
}

/**
 * The tree of the same stacks, each read from its leaf.
 * @param {Call} root
 */
export function callersOf(root) {
  const calls = [new Call(null, root.name, root.type)];
  /** @type {Map<Call, Map<string, Call>>} Only of calls with several children, as most have one. */
  const indices = new Map();

  /**
   * @param {Call} parent
   * @param {Call} frame
   */
  function childOf(parent, { name, type }) {
    const [first] = parent.children;
    if (first?.name === name) return first;
    if (first && !indices.has(parent)) indices.set(parent, new Map());
    const known = indices.get(parent)?.get(name);
    if (known) return known;
    const child = new Call(parent, name, type);
    indices.get(parent)?.set(name, child);
    calls.push(child);
    return child;
  }

  walk(root, (leaf) => {
    let end = calls[0];
    for (let frame = leaf; leaf.self && frame.parent; frame = frame.parent) end = childOf(end, frame);
    end.addSelf(leaf.self);
    return leaf.children;
  });
  return sumUp(calls);
}

/**
 * Each function as one call without a parent. A stack counts once in its total, however often it is in the stack.
 * @param {Call} root
 */
export function functionsOf(root) {
  /** @type {Map<string, Call>} */
  const functions = new Map();
  /** @type {Map<string, Call>} The last call of each function that is not inside another. */
  const outermost = new Map();
  /** @type {Call[]} */
  const path = [];
  walk(root, (call) => {
    path[call.depth] = call;
    if (call === root) return call.children;
    const sum = functions.get(call.name) ?? new Call(null, call.name, call.type);
    functions.set(call.name, sum);
    sum.addSelf(call.self);
    const outer = outermost.get(call.name);
    if (!outer || outer.depth >= call.depth || path[outer.depth] !== outer) {
      outermost.set(call.name, call);
      sum.total += call.total;
      sum.weight += call.weight;
    }
    return call.children;
  });
  return [...functions.values()];
}
