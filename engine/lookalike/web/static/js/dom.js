// Building elements. Strings become text nodes, so no name or field is ever read as markup.

const SVG = "http://www.w3.org/2000/svg";
const KEPT_AT_THE_END = 12;

/** `h("a.button", {href, onclick}, "Text")`. Attributes and children that are false or null are left out. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, children);
}

export function icon(name) {
  return svg("svg", { class: "icon", "aria-hidden": true }, svg("use", { href: `#${name}` }));
}

export function iconButton(name, label, attributes) {
  return h(
    "button.icon-button",
    { type: "button", title: label, "aria-label": label, ...attributes },
    icon(name),
  );
}

/** A button that ignores presses while its work is under way. */
export function patientButton(selector, label, work) {
  const button = h(selector, {}, label);
  button.onclick = async () => {
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    await work().finally(() => (button.ariaBusy = null));
  };
  return button;
}

export function field(label, control) {
  return h("label.field", {}, h("span", {}, label), control);
}

export function hasModifier(event) {
  return event.ctrlKey || event.metaKey || event.altKey;
}

export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** A name that is cut in its middle where it lacks room: the end is what tells a file from its copy. */
export function shortened(name) {
  const letters = [...name];
  const [start, end] = [letters.slice(0, -KEPT_AT_THE_END), letters.slice(-KEPT_AT_THE_END)];
  return h("span.shortened", { title: name }, h("span", {}, start.join("")), h("span", {}, end.join("")));
}
