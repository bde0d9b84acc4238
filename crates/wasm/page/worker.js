// Verifies off the page's thread, and keeps the story here, so that a long one reaches the page in pieces.
// The build puts core.js before this.

const PAGE_ROWS = 200;

let core;
let timeline = [];

const bytesOf = async (file) => file && new Uint8Array(await file.arrayBuffer());

const shown = (value) =>
  JSON.parse(JSON.stringify(value), (_, part) => (typeof part === "string" ? core.printable(part) : part));

function sendMoments() {
  postMessage({ moments: shown(timeline.splice(0, PAGE_ROWS)), remaining: timeline.length });
}

async function examine({ wasm, files }) {
  core = await Core.load(Uint8Array.from(atob(wasm), (character) => character.charCodeAt(0)));
  const [bundle, trust, disclosure] = await Promise.all([files.bundle, files.trust, files.disclosure].map(bytesOf));
  const { text, ...report } = core.verify(bundle, { trust, disclosure });
  const hasStory = report.failures.length === 0 && report.checks.some((check) => check.status === "pass");
  postMessage({ report: shown(report), text, json: JSON.stringify(report, null, 2), hasStory });
  if (!hasStory) return;

  const { timeline: all, runs, ...story } = core.story(bundle);
  timeline = all;
  postMessage({ story: shown({ ...story, runs: runs.slice(0, PAGE_ROWS), moreRuns: runs.length - PAGE_ROWS }) });
  sendMoments();
}

self.onmessage = ({ data }) =>
  data === "more" ? sendMoments() : examine(data).catch((error) => postMessage({ error: String(error) }));
