// All text enters a page through `createElement`, which never interprets text as markup.
function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function formatValue(value, significantDigits = 4) {
  if (typeof value === "string") return value;
  if (!Number.isFinite(value)) return "–";
  const precision = Math.abs(value) >= 1000 ? {maximumFractionDigits: 0} : {maximumSignificantDigits: significantDigits};
  return value.toLocaleString("en-US", precision);
}

function createTable(headings, rows) {
  const createCell = (tag, content) => createElement(tag, {}, content instanceof Node ? content : formatValue(content));
  const createRow = (tag, cells) => createElement("tr", {}, ...cells.map((content) => createCell(tag, content)));
  return createElement("table", {}, createRow("th", headings), ...rows.map((row) => createRow("td", row)));
}

// Parses the element that `sweeps.web.render_json_data` wrote under this id.
function readJsonData(id) {
  return JSON.parse(document.getElementById(id).textContent);
}
