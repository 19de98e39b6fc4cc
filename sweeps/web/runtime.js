// Evaluates an exported model's steps. The Python equivalent is surrogate/export/runtime.py.
const ELEMENTWISE_OPERATIONS = {
  Add: (a, b) => a + b, Sub: (a, b) => a - b, Mul: (a, b) => a * b, Div: (a, b) => a / b,
  Neg: (a) => -a, Max: Math.max, Min: Math.min, Abs: Math.abs, Exp: Math.exp, Log: Math.log,
  Sqrt: Math.sqrt, Tanh: Math.tanh, Sin: Math.sin, Floor: Math.floor, Pow: Math.pow,
  Round: (a) => (Math.abs(a % 1) === 0.5 ? 2 * Math.round(a / 2) : Math.round(a)),
  Less: (a, b) => +(a < b), Greater: (a, b) => +(a > b), Or: (a, b) => a || b, Not: (a) => +!a,
  Where: (condition, a, b) => (condition ? a : b),
};
const computeSum = (values) => values.reduce((total, value) => total + value, 0);
const replaceNullWithNaN = (data) => data.map((value) => value ?? NaN);
// An inner node is [feature index, threshold, left subtree, right subtree]; a leaf is a number.
const evaluateTree = (node, x) => (Array.isArray(node) ? evaluateTree(node[x[node[0]] <= node[1] ? 2 : 3], x) : node);
const VECTOR_OPERATIONS = {
  Constant: replaceNullWithNaN,
  Pick: (data, x) => data.map((index) => x[index]),
  LookUp: (data, x) => replaceNullWithNaN(data[x[0]]),
  MatMul: (data, x) => data.map((weights) => weights.reduce((total, weight, i) => total + weight * x[i], 0)),
  Concat: (data, ...parts) => parts.flat(),
  ReduceSum: (data, x) => [computeSum(x)],
  ReduceMax: (data, x) => [Math.max(...x)],
  ArgMax: (data, x) => [x.indexOf(Math.max(...x))],
  LabelEncoder: (data, x) => [data.indexOf(x[0])],
  TreeEnsemble: (data, x) => [computeSum(data.map((tree) => evaluateTree(tree, x)))],
};

// Operands of length 1 are broadcast.
function applyElementwise(operation, operands) {
  const length = Math.max(...operands.map((x) => x.length));
  return Array.from({length}, (_, i) => ELEMENTWISE_OPERATIONS[operation](...operands.map((x) => x[x.length === 1 ? 0 : i])));
}

function runSteps(model, design) {
  const values = model.card.inputs.map(({name, levels}) => [design[name] ?? (levels ? "" : NaN)]);
  for (const [operation, operandIndices, data] of model.steps.slice(values.length)) {
    const operands = operandIndices.map((index) => values[index]);
    values.push(operation in VECTOR_OPERATIONS ? VECTOR_OPERATIONS[operation](data, ...operands) : applyElementwise(operation, operands));
  }
  return Object.fromEntries(Object.entries(model.results).map(([name, index]) => [name, values[index][0]]));
}

function passesChecks(model) {
  return model.checks.every((row) => Object.entries(runSteps(model, row)).every(
    ([name, value]) => Math.abs(value - row[name]) <= 1e-6 * Math.abs(row[name]) + 1e-9));
}

function renderExportedModel(root, model) {
  if (!passesChecks(model)) {
    root.append(createElement("p", {className: "warning"}, "This file is damaged: its predictions differ from its check rows."));
    return;
  }
  renderWhatIf(root, model, async (design) => runSteps(model, design));
  root.append(createElement("p", {className: "soft"}, `${model.checks.length} check rows agree with bemsweep.`));
}
