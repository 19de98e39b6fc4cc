// Renders controls for a model's inputs, its predictions, and a comparison of saved designs.
// `predictDesign` takes a design and resolves to its prediction.
function renderWhatIf(root, model, predictDesign) {
  const {outputs, domain: {ranges = {}, constraints = [], failure_count: failureCount = 0}} = model.card;
  // The controls span the ranges within which `extrapolated` is false.
  const inputs = model.card.inputs.map((column) => {
    const [low, high] = ranges[column.name] ?? [column.low, column.high];
    return {...column, low, high};
  });
  const otherExtrapolationCauses = [
    ...(constraints.length ? [`breaks a constraint (${constraints.join("; ")})`] : []),
    ...(failureCount ? ["lies where simulations failed"] : [])];
  const allowsMissingInputs = Boolean(outputs[0].edges);  // only classifiers do
  const design = Object.fromEntries(inputs.map(({name}) => [name, model.checks[0][name]]));
  const savedResults = [];
  const predictionPanel = createElement("div", {id: "predictions"});
  const warning = createElement("p", {className: "warning", id: "warning", role: "alert"});
  const comparisonPanel = createElement("div", {id: "comparison"});
  const saveButton = createElement("button", {className: "main"}, "Keep for comparison");
  let currentResult = null;
  let latestRequestId = 0;
  let savedCount = 0;

  const formatLabel = (column) => column.name + (column.unit ? ` (${column.unit})` : "");
  const isOutOfRange = ({name, low, high, levels}) => !levels && design[name] !== null && (design[name] < low || design[name] > high);

  function createControl(column, index) {
    const {name, low, high, whole: isInteger, levels} = column;
    const id = `input-${index}`;
    const row = createElement("div", {className: "input"}, createElement("label", {htmlFor: id}, formatLabel(column)));
    const setValue = (value) => {
      design[name] = value;
      row.classList.toggle("outside", isOutOfRange(column));
      updatePrediction();
    };
    if (levels) {
      const options = [...levels, ...(allowsMissingInputs ? [""] : [])].map((level) => new Option(level || "unknown", level));
      row.append(createElement("select", {id, onchange: (event) => setValue(event.target.value)}, ...options));
      return row;
    }
    const exponent = Math.floor(Math.log10(high - low || 1)) - 2;
    const step = isInteger ? 1 : Number(`1e${exponent}`);
    const roundToStep = (value, round) => Number((round(value / step) * step).toPrecision(12));
    const slider = createElement("input", {type: "range", min: roundToStep(low, Math.ceil), max: roundToStep(high, Math.floor), step, ariaHidden: "true", tabIndex: -1});
    const numberField = createElement("input", {type: "number", id, step: "any", value: design[name], placeholder: allowsMissingInputs ? "unknown" : ""});
    slider.value = design[name];
    slider.oninput = () => {
      numberField.value = slider.value;
      setValue(Number(slider.value));
    };
    numberField.oninput = () => {
      if (numberField.value === "") return setValue(null);
      slider.value = numberField.value;
      setValue(Number(numberField.value));
    };
    row.append(slider, numberField);
    return row;
  }

  function createPredictionCard(column, prediction) {
    const {name, unit, low, high, edges} = column;
    const [value, intervalLow, intervalHigh] = ["", "_low", "_high"].map((suffix) => prediction[name + suffix]);
    const toPercentOfRange = (x) => 100 * Math.min(Math.max((x - low) / (high - low || 1), 0), 1);
    const intervalBar = createElement("div");
    intervalBar.style.left = `${toPercentOfRange(intervalLow)}%`;
    intervalBar.style.width = `${toPercentOfRange(intervalHigh) - toPercentOfRange(intervalLow)}%`;
    const upperEdgeIndex = edges?.findIndex((edge) => edge > value);
    const valueText = edges ? `${edges[upperEdgeIndex - 1]} to ${edges[upperEdgeIndex]}` : formatValue(value);
    const probabilityText = edges ? `${formatValue(100 * prediction[`${name}_probability`], 2)}% likely; ` : "";
    const rangeLabels = [formatValue(low, 3), "range in the training data", formatValue(high, 3)];
    return createElement("div", {className: "prediction"}, name,
      createElement("strong", {}, `${valueText} ${unit ?? ""}`),
      `${probabilityText}90% interval: ${formatValue(intervalLow)} to ${formatValue(intervalHigh)}`,
      createElement("div", {className: "track"}, intervalBar),
      createElement("div", {className: "range-labels"}, ...rangeLabels.map((text) => createElement("small", {}, text))));
  }

  function listExtrapolationReasons() {
    const reasons = inputs.filter(isOutOfRange).map(({name, low, high}) => `${name} was trained from ${formatValue(low)} to ${formatValue(high)}.`);
    if (!reasons.length && otherExtrapolationCauses.length) reasons.push(`This design ${otherExtrapolationCauses.join(", or ")}.`);
    return reasons;
  }

  async function updatePrediction() {
    const requestId = ++latestRequestId;
    const requestedDesign = {...design};
    const reasons = listExtrapolationReasons();
    saveButton.disabled = true;  // until the prediction of this design arrives
    let prediction = null;
    let errorMessage = "";
    try {
      const emptyInput = inputs.find(({name}) => requestedDesign[name] === null);
      if (emptyInput && !allowsMissingInputs) throw new Error(`${emptyInput.name} needs a number.`);
      prediction = await predictDesign(requestedDesign);
    } catch (error) {
      errorMessage = error.message;
    }
    if (requestId !== latestRequestId) return;  // a newer request supersedes this one
    currentResult = prediction && {design: requestedDesign, prediction};
    saveButton.disabled = !prediction;
    predictionPanel.replaceChildren(...(prediction ? outputs.map((column) => createPredictionCard(column, prediction)) : []));
    warning.textContent = prediction?.extrapolated ? ["Outside the trained ranges: the intervals do not hold.", ...reasons].join("\n") : errorMessage;
  }

  function removeSavedResult(result) {
    savedResults.splice(savedResults.indexOf(result), 1);
    renderComparison();
  }

  function renderComparison() {
    if (!savedResults.length) return comparisonPanel.replaceChildren();
    const [reference] = savedResults;
    const createHeading = (result) => createElement("span", {}, `${result.title} `,
      createElement("button", {ariaLabel: `Remove ${result.title}`, onclick: () => removeSavedResult(result)}, "×"));
    const createOutputCell = (name, result) => {
      const value = result.prediction[name];
      const difference = value - reference.prediction[name];
      const change = result === reference ? "" : ` (${difference >= 0 ? "+" : ""}${formatValue(difference, 3)})`;
      const interval = ` ${formatValue(result.prediction[`${name}_low`])} to ${formatValue(result.prediction[`${name}_high`])}`;
      return createElement("span", {}, createElement("strong", {}, formatValue(value)), change, createElement("br"), createElement("small", {}, interval));
    };
    const createInputCell = (name, result) => createElement("span",
      {className: result.design[name] === reference.design[name] ? "soft" : "differs"}, String(result.design[name] ?? "unknown"));
    const createRangeCell = (result) => (result.prediction.extrapolated ? createElement("span", {className: "warning"}, "outside") : "inside");
    comparisonPanel.replaceChildren(createElement("h2", {}, "Comparison"), createTable(["", ...savedResults.map(createHeading)], [
      ...outputs.map((column) => [formatLabel(column), ...savedResults.map((result) => createOutputCell(column.name, result))]),
      ["Trained ranges", ...savedResults.map(createRangeCell)],
      ...inputs.map((column) => [formatLabel(column), ...savedResults.map((result) => createInputCell(column.name, result))]),
    ]));
  }

  saveButton.onclick = () => {
    savedCount += 1;
    savedResults.push({...currentResult, title: `Design ${savedCount}`});
    renderComparison();
  };
  root.replaceChildren(createElement("p", {className: "soft", id: "about"}, model.about),
    ...(model.warning ? [createElement("p", {className: "warning", id: "stale"}, model.warning)] : []),
    createElement("div", {className: "halves"}, createElement("div", {}, ...inputs.map(createControl)),
      createElement("div", {className: "predictions"}, predictionPanel, warning, saveButton)), comparisonPanel);
  updatePrediction();
}
