// Building elements. Strings become text nodes, so no name or field is ever read as markup.

const SVG = "http://www.w3.org/2000/svg";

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

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.classList.add("icon");
  svg.ariaHidden = "true";
  svg.appendChild(document.createElementNS(SVG, "use")).setAttribute("href", `#${name}`);
  return svg;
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
