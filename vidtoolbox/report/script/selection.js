// The one item that is being looked at.

/** @type {import("state").Item | null} */
export let selected = null;
const listeners = [];

export function onSelect(listener) {
  listeners.push(listener);
}

export function select(item) {
  selected = item;
  for (const listener of listeners) listener(item);
}
