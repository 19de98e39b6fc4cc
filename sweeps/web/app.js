// The page of `bemsweep app`. Its HTTP API is in sweeps/webapp/routes.py.
const POLL_INTERVAL_MILLISECONDS = 400;
const getElement = (id) => document.getElementById(id);
let uploadedTable = null;
let registeredModels = [];

// Sends a POST request if there is a `body`, and otherwise a GET request.
async function sendRequest(path, query = {}, body = undefined) {
  const isJson = body && !(body instanceof File);
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, body && {
    method: "POST", body: isJson ? JSON.stringify(body) : body, headers: isJson ? {"content-type": "application/json"} : {},
  }).catch(() => { throw new Error("The app has been stopped."); });
  if (response.ok) return response;
  const {detail} = await response.json().catch(() => ({}));
  throw new Error(typeof detail === "string" ? detail : `The request failed with status ${response.status}.`);
}
const fetchJson = async (...request) => (await sendRequest(...request)).json();

// Wraps `action` in an event handler that displays any error on the page.
const createHandler = (action) => async () => {
  getElement("error").textContent = "";
  try {
    await action();
  } catch (error) {
    getElement("error").textContent = error.message;
    getElement("error").scrollIntoView({block: "nearest"});
  }
};

async function listModels() {
  registeredModels = await fetchJson("models");
  const options = registeredModels.map(({label, uri}) => new Option(label, uri));
  getElement("models").replaceChildren(...(options.length ? options : [new Option("None yet", "")]));
  getElement("load").disabled = !options.length;
}

async function loadModel(uri) {
  const model = await fetchJson("model", {uri});
  const formatLabels = {html: "Web page", xlsx: "Excel", python: "Python", onnx: "ONNX"};
  const createButton = ([format, label]) => createElement("button", {onclick: createHandler(() => downloadModel(model.uri, format))}, label);
  getElement("title").textContent = model.name;
  getElement("downloads").replaceChildren("Save a copy:", ...Object.entries(formatLabels).map(createButton));
  renderWhatIf(getElement("what-if"), model, (design) => fetchJson("predict", {uri: model.uri}, design));
  getElement("models").value = model.uri;
  getElement("model").hidden = false;
  getElement("model").scrollIntoView();
}

async function downloadModel(uri, format) {
  const response = await sendRequest("export", {uri, format}, {});
  const href = URL.createObjectURL(await response.blob());
  createElement("a", {href, download: decodeURIComponent(response.headers.get("x-file-name"))}).click();
}

function updateNameHint() {
  const isRegistered = registeredModels.some(({name}) => name === getElement("name").value);
  getElement("name-hint").textContent = isRegistered ? "A model with this name exists: training adds a version." : "";
}

function createColumnRow(column) {
  const roles = ["input", ...(column.numeric ? ["category", "output"] : []), "unused"];
  const roleLabels = {category: "input, as a category", unused: "not used"};
  const select = createElement("select", {ariaLabel: `Role of ${column.name}`, onchange: () => { column.role = select.value; }},
    ...roles.map((role) => new Option(roleLabels[role] ?? role, role, false, role === column.role)));
  return [column.name, select, createElement("span", {className: "soft"}, column.holds)];
}

async function uploadTable() {
  const [file] = getElement("file").files;
  getElement("setup").hidden = true;
  if (!file) return;
  uploadedTable = await fetchJson("table", {name: file.name}, file);
  const sheet = uploadedTable.sheet ? ` of the sheet "${uploadedTable.sheet}"` : "";
  getElement("size").textContent = `${uploadedTable.rows.toLocaleString("en-US")} rows${sheet}. Choose the outputs to predict, and the inputs to predict them from.`;
  getElement("columns").replaceChildren(createTable(["Column", "Role", "Values"], uploadedTable.columns.map(createColumnRow)));
  getElement("name").value = uploadedTable.name;
  updateNameHint();
  getElement("setup").hidden = false;
}

async function startTraining() {
  const listColumns = (...roles) => uploadedTable.columns.filter(({role}) => roles.includes(role)).map(({name}) => name);
  await fetchJson("train", {}, {
    table: uploadedTable.id, name: getElement("name").value, trials: Number(getElement("trials").value) || null,
    inputs: listColumns("input", "category"), categories: listColumns("category"), outputs: listColumns("output"),
  });
  await monitorTraining();
}

async function monitorTraining() {
  getElement("train").disabled = true;
  getElement("training").hidden = false;
  let status;
  try {
    status = await fetchJson("training");
    while (status.state === "running") {
      getElement("stage").textContent = status.progress || "Starting…";
      getElement("log").textContent = status.remarks.join("\n");
      if (status.share === null) getElement("progress").removeAttribute("value");
      else getElement("progress").value = status.share;
      await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MILLISECONDS));
      status = await fetchJson("training");
    }
  } finally {
    getElement("train").disabled = false;
    getElement("training").hidden = true;
  }
  if (status.state === "failed") throw new Error(status.remarks.join("\n"));
  getElement("setup").hidden = true;
  getElement("file").value = "";
  await listModels();
  await loadModel(status.uri);
  getElement("about").append(...status.remarks.flatMap((message) => [createElement("br"), message]));
}

async function initializePage() {
  await listModels();
  if ((await fetchJson("training")).state === "running") await monitorTraining();
}

getElement("file").onchange = createHandler(uploadTable);
getElement("name").oninput = updateNameHint;
getElement("train").onclick = createHandler(startTraining);
getElement("stop").onclick = createHandler(() => fetchJson("stop", {}, {}));
getElement("load").onclick = createHandler(() => loadModel(getElement("models").value));
createHandler(initializePage)();
