// Lists the rows that lie within every brush (selected axis range) of a parallel coordinates plot.
function listBrushedRows(plot, root, {headings, rows}) {
  const MAX_LISTED_ROWS = 8;

  function formatCsvCell(value) {
    if (typeof value !== "string") return value ?? "";
    // The apostrophe keeps spreadsheets from evaluating the text as a formula.
    return `"${value.replace(/^(?=[=+\-@\t\r])/, "'").replaceAll('"', '""')}"`;
  }

  function isSelected(rowIndex) {
    return plot.data[0].dimensions.every(({constraintrange: brushes, values}) => {
      const ranges = Array.isArray(brushes?.[0]) ? brushes : [brushes];
      return !brushes || ranges.some(([low, high]) => low <= values[rowIndex] && values[rowIndex] <= high);
    });
  }

  function renderSelection() {
    const selectedRows = rows.filter((_, rowIndex) => isSelected(rowIndex));
    const csv = [headings, ...selectedRows].map((row) => row.map(formatCsvCell).join(",")).join("\n");
    const href = `data:text/csv;charset=utf-8,${encodeURIComponent(`\ufeff${csv}`)}`;
    const suffix = selectedRows.length > MAX_LISTED_ROWS ? `; the first ${MAX_LISTED_ROWS}:` : ".";
    root.replaceChildren(
      createElement("div", {className: "row"},
        createElement("span", {id: "selected"}, `${selectedRows.length} of ${rows.length} selected${suffix}`),
        createElement("a", {className: "button", href, download: "selected.csv"}, "Save as CSV")),
      createTable(headings, selectedRows.slice(0, MAX_LISTED_ROWS)));
  }

  plot.on("plotly_restyle", renderSelection);
  renderSelection();
}

listBrushedRows(document.getElementById("parallel"), document.getElementById("selection"), readJsonData("rows"));
