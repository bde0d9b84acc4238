// Hands the chosen files to the worker and shows its answers. Recorded text only ever becomes text nodes.

const byId = (id) => document.getElementById(id);
const workerUrl = URL.createObjectURL(new Blob([byId("worker").textContent], { type: "text/javascript" }));
const inputs = { bundle: byId("bundle"), trust: byId("trust"), disclosure: byId("disclosure") };

let worker;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

const line = ({ tone, text }) => element("div", tone, text);
const row = (cells) => element("tr", "", ...cells.map((cell) => element("td", "", ...[cell].flat())));

function showVerdict(tone, headline, details = []) {
  byId("verdict").className = tone;
  byId("verdict").replaceChildren(element("h2", "", headline), ...details.map((text) => element("p", "", text)));
}

/** A new worker each time: ending the old one stops its work, and no answer of its can arrive late. */
function examine() {
  worker?.terminate();
  for (const id of ["report", "story", "progress"]) byId(id).hidden = true;
  byId("timeline").replaceChildren();
  const files = Object.fromEntries(Object.entries(inputs).map(([name, input]) => [name, input.files[0]]));
  if (!files.bundle) return showVerdict("quiet", "Choose a bundle");
  showVerdict("quiet", "Checking…");
  const own = new Worker(workerUrl);
  own.onmessage = ({ data }) => own === worker && show(data);
  own.onerror = ({ message }) => own === worker && show({ error: message ?? "the verifier did not start" });
  own.postMessage({ wasm: byId("wasm").textContent, files });
  worker = own;
}

function show(answer) {
  if (answer.report) showReport(answer);
  if (answer.story) showStory(answer.story);
  if (answer.moments) showMoments(answer);
  if (answer.error) showError(answer.error);
}

function showReport({ report, text, json, hasStory }) {
  const warned = report.warnings.length > 0;
  const tone = [warned ? "notice" : "good", "bad", "notice"][report.exit_code];
  const details = [
    report.first_failure && `First failure: ${report.first_failure.message}`,
    warned && `Warnings: ${report.warnings.join(", ")}`,
    report.exit_code === 0 && `Assurance: ${report.assurance}`,
    report.meaning,
  ];
  showVerdict(tone, report.integrity, details.filter(Boolean));
  byId("checks").textContent = text.slice(0, text.indexOf("\n\n"));
  URL.revokeObjectURL(byId("save").href);
  byId("save").href = URL.createObjectURL(new Blob([json], { type: "application/json" }));
  byId("report").hidden = false;
  byId("caveat").hidden = report.exit_code === 0;
  byId("progress").textContent = "Reading the story…";
  byId("progress").hidden = !hasStory;
}

function showStory({ answer, facts, runs, moreRuns, missing }) {
  const entries = [...facts, { label: "Missing", lines: missing.map((text) => ({ tone: "notice", text })) }];
  const fact = ({ label, lines }) => [element("dt", "", label), element("dd", "", ...lines.map(line))];
  byId("answer").replaceChildren(...answer.map(line));
  byId("facts").replaceChildren(...entries.filter(({ lines }) => lines.length > 0).flatMap(fact));
  byId("runs").replaceChildren(...runs.map(row), ...(moreRuns > 0 ? [row([`and ${moreRuns} more`])] : []));
  byId("progress").hidden = true;
  byId("story").hidden = false;
}

function showMoments({ moments, remaining }) {
  const cells = ({ at, actor, verdict, what, notes }) => [
    at.slice(0, 19).replace("T", " "),
    actor,
    line(verdict),
    [what, ...notes.map(line)],
  ];
  byId("timeline").append(...moments.map(cells).map(row));
  byId("more").textContent = `Show more (${remaining.toLocaleString("en")} left)`;
  byId("more").hidden = remaining === 0;
}

function showError(message) {
  if (byId("report").hidden) return showVerdict("bad", "Nothing was checked", [message]);
  byId("progress").textContent = `The story could not be built: ${message}`;
  byId("progress").hidden = false;
}

async function inputFor(file) {
  const start = await file.slice(0, 200).text();
  if (start.startsWith("PK") || file.name.endsWith(".tkb")) return inputs.bundle;
  return start.includes("sealtrail.disclosure") ? inputs.disclosure : inputs.trust;
}

async function drop(files) {
  for (const file of files) {
    const one = new DataTransfer();
    one.items.add(file);
    (await inputFor(file)).files = one.files;
  }
  examine();
}

for (const input of Object.values(inputs)) input.addEventListener("change", examine);
byId("more").addEventListener("click", () => worker.postMessage("more"));
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  event.preventDefault();
  drop([...event.dataTransfer.files]).catch((error) => showVerdict("bad", "Nothing was checked", [String(error)]));
});
examine();
