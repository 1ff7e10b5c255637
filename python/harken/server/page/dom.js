// Elements are built from nodes and never from markup, so names and transcripts stay text.

const DOUBLE_CLICK = 500; // milliseconds

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

// Leaves alone what is right already, which keeps selections and clicks that are under way.
export function set(node, properties) {
  for (const [name, value] of Object.entries(properties)) if (node[name] !== value) node[name] = value;
}

const viewsOf = new WeakMap();

// Gives each item a view, { node, update }, which lasts as long as item[keyName] does, and so keeps the focus.
export function showList(parent, items, keyName, create) {
  const [before, views] = [viewsOf.get(parent) ?? new Map(), new Map()];
  for (const item of items) {
    const view = before.get(item[keyName]) ?? create(item);
    view.update(item);
    views.set(item[keyName], view);
  }
  for (const [key, { node }] of before) if (!views.has(key)) node.remove();
  let next = parent.firstChild;
  for (const { node } of views.values()) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
  viewsOf.set(parent, views);
  return views;
}

// The second click of a double-click would otherwise meet whatever the first one made of the button.
export function button(label, action, properties = {}) {
  let pressedAt = -Infinity;
  const onclick = ({ detail, timeStamp }) => {
    if (detail > 1 || timeStamp - pressedAt < DOUBLE_CLICK) return;
    pressedAt = timeStamp;
    action();
  };
  return element("button", { type: "button", onclick, ...properties }, label);
}

export function download(href, name = "") {
  element("a", { href, download: name }).click();
}

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

let toastTimer;

export function toast(message) {
  $("toast").textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").textContent = ""), 8000);
}
