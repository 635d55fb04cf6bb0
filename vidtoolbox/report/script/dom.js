// Making elements. Children are nodes or plain text, so nothing from the data is ever parsed as markup.

const SHAPES = ["svg", "line", "polyline", "polygon", "circle", "text"];

/** @returns {any} */
export function element(tag, attributes = {}, ...children) {
  const node = SHAPES.includes(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value !== false) node.setAttribute(name, value);
  }
  for (const child of children.flat(3)) node.append(child);
  return node;
}

export const note = (...parts) => element("p", {}, ...parts);
export const button = (text, onclick, attributes = {}) => element("button", { onclick, ...attributes }, text);
export const swatch = (colour) => element("i", { class: "swatch", style: `background:${colour}` });
export const seriesColour = (number) => `hsl(${(215 + number * 137.5) % 360} 58% 40%)`;

export function legend(entries) {
  return element("div", { class: "legend" }, entries.map(([name, colour]) => element("span", {}, swatch(colour), name)));
}

/** Adds a section to the page, and returns the element that holds its contents. */
export function section(title, isWide = false) {
  const body = element("div");
  document.querySelector("main").append(element("section", { class: isWide ? "wide" : "" }, element("h2", {}, title), body));
  return body;
}

/** `shade` gives each cell's strength of colour, from 0 to 1. */
export function table(headings, rows, shade = (_row, _column) => 0) {
  const cell = (value, row, column) =>
    column ? element("td", { style: `background:rgb(60 120 220 / ${0.5 * shade(row, column)})` }, value) : element("th", { scope: "row" }, value);
  return element("div", { class: "scroll" }, element("table", {},
    element("thead", {}, element("tr", {}, headings.map((text) => element("th", {}, text)))),
    element("tbody", {}, rows.map((values, row) => element("tr", {}, values.map((value, column) => cell(value, row, column)))))));
}
