// The panel beside the results: what is searched for, the marks that steer it, and the methods.

import { field, h, icon, shortened } from "./dom.js";
import { dimensions, nameOf, placeInFile } from "./format.js";
import { MARKS, markLink } from "./marks.js";
import { index } from "./overview.js";
import { picture } from "./picture.js";
import { prose } from "./prose.js";
import { regionPicker } from "./region.js";
import { go, link } from "./state.js";

const WHOLE_FILE = { time: undefined, page: undefined, region: undefined };

export function queryPanel(state, image, methods) {
  return h(
    "aside.query",
    { "aria-label": "Query" },
    image && imageQuery(state, image),
    state.text && h("blockquote", {}, state.text),
    methods.offered.length > 1 && methodChoice(methods),
    purposes(methods.chosen),
    h(
      "div.marks",
      {},
      Object.keys(MARKS).map((mark) => marked(state, mark)),
    ),
  );
}

function imageQuery(state, image) {
  const name = h("p.name", {}, shortened(nameOf(image)));
  if (image.has_picture === false) return h("blockquote", {}, image.label);
  const content = image.url ? h("img", { src: image.url, alt: "", draggable: "false" }) : picture(image);
  const place = placeInFile(image);
  return [
    regionPicker(content, image, state.region),
    h(
      "div.about",
      {},
      image.url ? name : link("a", { open: image.id }, {}, name),
      place && h("p.hint", {}, h("span", {}, `At ${place}`), link("a", WHOLE_FILE, {}, "Use the whole file")),
      state.region
        ? h(
            "p.hint",
            {},
            h("span", {}, `Region of ${dimensions({ width: state.region[2], height: state.region[3] })}`),
            link("a", { region: undefined }, {}, "Use the whole image"),
          )
        : h("p.hint", {}, "Drag a box to search by a region."),
    ),
  ];
}

function methodChoice({ offered, chosen: [method, versus] }) {
  const select = (name, selected, choices) =>
    h(
      "select",
      { name, "data-focus": name, onchange: (event) => go({ [name]: event.target.value }) },
      choices.map((choice) =>
        h(
          "option",
          { value: choice, selected: choice === selected, title: index.purposes[choice] },
          choice || "None",
        ),
      ),
    );
  return h(
    "div.pair.methods",
    {},
    field("Method", select("method", method, offered)),
    field("Compare with", select("versus", versus, ["", ...offered.filter((other) => other !== method)])),
  );
}

function purposes(methods) {
  const line = (method) => h("p.hint", {}, h("b", {}, `${method} `), prose(index.purposes[method]));
  return h("div.purposes", {}, methods.filter((method) => index.purposes[method]).map(line));
}

function marked(state, mark) {
  const [symbol, label] = MARKS[mark];
  const chip = (id) =>
    markLink(
      "a",
      mark,
      { id },
      { title: "Remove", "aria-label": `Remove from “${label}”` },
      picture({ id }),
      icon("close"),
    );
  return h(
    `section.${mark}`,
    { "data-empty": !state[mark]?.length },
    h("h2", {}, icon(symbol), label),
    state[mark]?.length
      ? h("div", {}, state[mark].map(chip))
      : h("p.hint", {}, `Mark results with ${mark === "like" ? "+" : "−"}`),
  );
}
