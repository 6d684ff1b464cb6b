// The table, its filters, the chosen scan and the keys. Only the rows in view exist, so any cohort opens at once.

const ROW_PIXELS = 26;
const byId = (id) => document.getElementById(id);
const scans = JSON.parse(byId("data").textContent);
const decisions = new Decisions(scans);
const plot = new DensityPlot(byId("plot"), scans, update);
const collator = new Intl.Collator(undefined, { numeric: true });

const has = (kinds, ...starts) => kinds.some((kind) => starts.some((start) => kind.startsWith(start)));
const hasDoubt = (scan) => scan.doubts.length > 0 || scan.status !== "done";
const span = (names) => [...new Set([names[0], names.at(-1)])].join("–");
const rounded = (value) => (value == null ? "" : Math.round(value));

const FILTERS = {
  finding: {
    "Findings: all": () => true,
    "Any finding": (scan) => scan.findings.length > 0,
    "Fracture": (scan) => scan.grade >= 1,
    "Fracture of grade 2 or 3": (scan) => scan.grade >= 2,
    "Low density": (scan) => has(scan.kinds, "low-density"),
    "Curve": (scan) => has(scan.kinds, "curve-"),
    "Metal, cement or dense body": (scan) => has(scan.kinds, "metal", "cement", "dense-body"),
    "Variant count": (scan) => has(scan.kinds, "variant"),
    "Grade withheld as unsure": (scan) => has(scan.kinds, "grade-unsure", "grade-doubtful"),
    "No finding": (scan) => scan.status === "done" && !scan.findings.length,
  },
  doubt: {
    "Doubts: all": () => true,
    "Any doubt or failure": hasDoubt,
    "About names": (scan) => has(scan.kinds, "doubt-name"),
    "About points or outlines": (scan) => has(scan.kinds, "doubt-shape"),
    "No vertebra found": (scan) => scan.status === "empty",
    "Failed": (scan) => scan.status === "failed",
    "No doubt": (scan) => !hasDoubt(scan),
  },
  decision: {
    "Decisions: all": () => true,
    "Undecided": (scan) => !decisions.of(scan),
    "Accepted": (scan) => decisions.of(scan) === "accepted",
    "Renumbered or corrected": (scan) => ["renumbered", "corrected"].includes(decisions.of(scan)),
    "Rejected": (scan) => decisions.of(scan) === "rejected",
  },
};

// A first click sorts by `key` upwards, which puts what most needs a look first. Empty cells always come last.
const COLUMNS = [
  { title: "Scan", text: (scan) => scan.name, key: (scan) => scan.name },
  { title: "Levels", text: (scan) => span(decisions.numberingOf(scan).names), key: (scan) => scan.levels.length || null },
  {
    title: "Grade",
    hint: "The worst Genant grade, and where",
    text: (scan) => [scan.grade, scan.grade_level].filter((part) => part != null).join(" at "),
    key: (scan) => (scan.grade == null ? null : -scan.grade - scan.fractures / 100),
    style: (scan) => (scan.grade > 0 ? "finding" : ""),
  },
  {
    title: "HU",
    hint: "The patient's density",
    isNumber: true,
    text: (scan) => rounded(scan.density),
    key: (scan) => scan.density,
    style: (scan) => (has(scan.kinds, "low-density") ? "finding" : ""),
  },
  {
    title: "Cobb",
    hint: "The largest curve, in degrees",
    isNumber: true,
    text: (scan) => rounded(scan.cobb),
    key: (scan) => (scan.cobb == null ? null : -scan.cobb),
    style: (scan) => (has(scan.kinds, "curve-") ? "finding" : ""),
  },
  {
    title: "Slice",
    hint: "Its thickness in mm",
    isNumber: true,
    text: (scan) => scan.slice?.toFixed(1) ?? "",
    key: (scan) => (scan.slice == null ? null : -scan.slice),
  },
  {
    title: "Doubts",
    hint: "The tool's own; the least confident scan comes first",
    isNumber: true,
    text: (scan) => (scan.status === "done" ? scan.doubts.length || "" : scan.status),
    key: (scan) => (scan.doubts.length ? scan.confidence : { empty: 2, failed: 3, done: 4 + scan.confidence }[scan.status]),
    style: () => "doubt",
  },
  {
    title: "Decision",
    text: (scan) => decisions.of(scan),
    key: (scan) => decisions.of(scan) || null,
    style: (scan) => decisions.of(scan),
  },
];

const ACTIONS = [
  { keys: ["a"], title: "Accept", run: accept },
  { keys: ["r"], title: "Reject", run: (scan) => decide(scan, "rejected") },
  { keys: ["-"], title: "Up", hint: "L2 becomes L1", run: (scan) => renumber(scan, (old) => shifted(scan, old, -1)) },
  { keys: ["+", "="], title: "Down", hint: "L2 becomes L3", run: (scan) => renumber(scan, (old) => shifted(scan, old, 1)) },
  {
    keys: ["t"],
    title: "Ribs",
    hint: "12, 13 or 11 thoracic vertebrae",
    run: (scan) => renumber(scan, (old) => withNextThoracicCount(scan, old)),
  },
  { keys: ["o"], title: "Other", hint: "The next likeliest numbering", run: takeOtherNumbering },
  { keys: ["u"], title: "Undo", hint: "Take this scan's decision back", run: (scan) => decide(scan, "none", 0) },
  { keys: ["z"], title: "Zoom", run: () => byId("view").classList.toggle("zoomed") },
  { keys: ["d"], title: "Download", hint: "The decisions, for batch --decisions", run: download, isForAll: true },
];
const MOVES = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1, PageDown: 10, PageUp: -10, Home: -Infinity, End: Infinity };

let order = { column: COLUMNS.find((column) => column.title === "Doubts"), sign: 1 };
let plotted = []; // what the filters admit, at any density
let shown = [];
let current = null;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children); // as text, never as HTML
  return made;
}

// A decision moves no row, so that a slip can be undone. Only a change of filter or order does.
function update() {
  const word = byId("search").value.trim().toLowerCase();
  const tests = Object.entries(FILTERS).map(([id, options]) => options[byId(id).value]);
  plotted = scans.filter((scan) => scan.name.toLowerCase().includes(word) && tests.every((test) => test(scan)));
  const compare = ([a], [b]) =>
    a == null || b == null ? (a == null) - (b == null) : order.sign * (typeof a === "string" ? collator.compare(a, b) : a - b);
  const keyed = plotted.filter((scan) => plot.admits(scan)).map((scan) => [order.column.key(scan), scan]);
  shown = keyed.sort(compare).map(([, scan]) => scan);
  byId("rows").style.height = `${shown.length * ROW_PIXELS}px`;
  drawHead();
  choose(shown[0]);
}

function choose(scan) {
  current = scan ?? null;
  const [scroller, top] = [byId("scroller"), Math.max(0, shown.indexOf(current)) * ROW_PIXELS];
  scroller.scrollTop = Math.min(top, Math.max(scroller.scrollTop, top + ROW_PIXELS - scroller.clientHeight));
  byId("message").textContent = "";
  draw();
  const next = shown[shown.indexOf(current) + 1];
  if (next?.files.picture) new Image().src = next.url + next.files.picture;
}

function move(by) {
  choose(shown[Math.max(0, Math.min(shown.length - 1, shown.indexOf(current) + by))]);
}

function draw() {
  drawRows();
  drawPlot();
  drawDetails(current);
  drawPicture(current);
  const open = scans.filter((scan) => scan.status !== "failed" && hasDoubt(scan) && !decisions.of(scan)).length;
  byId("count").textContent =
    `${shown.length} of ${scans.length} scans. ${open} to review. Decisions to download: ${decisions.pending.size}.`;
  for (const action of ACTIONS) action.button.disabled = !action.isForAll && (!current || current.status === "failed");
}

function drawHead() {
  const cells = COLUMNS.map((column) => {
    const onclick = () => {
      order = { column, sign: order.column === column ? -order.sign : 1 };
      update();
    };
    const [className, title] = [column.isNumber ? "number" : "", column.hint ?? ""];
    const cell = element("button", { className, title, onclick, role: "columnheader" }, column.title);
    if (order.column === column) cell.ariaSort = order.sign > 0 ? "ascending" : "descending";
    return cell;
  });
  byId("head").replaceChildren(...cells);
}

function drawRows() {
  const scroller = byId("scroller");
  const first = Math.floor(scroller.scrollTop / ROW_PIXELS);
  const rows = shown.slice(first, first + Math.ceil(scroller.clientHeight / ROW_PIXELS) + 1).map((scan, n) => {
    const cells = COLUMNS.map((column) => {
      const className = `${column.isNumber ? "number" : ""} ${column.style?.(scan) ?? ""}`;
      return element("span", { className, role: "gridcell" }, column.text(scan));
    });
    const properties = { className: "row", role: "row", title: scan.name, ariaSelected: scan === current };
    const row = element("div", { ...properties, onclick: () => choose(scan) }, ...cells);
    row.style.top = `${(first + n) * ROW_PIXELS}px`;
    return row;
  });
  byId("rows").replaceChildren(...rows);
}

function drawPlot() {
  const counted = plotted.filter((scan) => scan.density != null && decisions.of(scan) !== "rejected");
  plot.draw(counted, current);
  byId("plot-title").replaceChildren(
    `Density in HU (n = ${counted.length}), `,
    element("span", { className: "key-enhanced" }, "■ with contrast"),
    " and ",
    element("span", { className: "key-plain" }, "■ other"),
    plot.range ? `: ${plot.rangeText()}` : ". Drag to filter.",
  );
  byId("all-densities").hidden = !plot.range;
}

function drawDetails(scan) {
  if (!scan) return byId("details").replaceChildren("No scan passes these filters.");
  const links = Object.entries(scan.files).map(([text, end]) => element("a", { href: scan.url + end }, text));
  const lists = [
    ["Doubts", scan.doubts, "doubt"],
    ["Findings", scan.findings, "finding"],
    [scan.status === "failed" ? "Failed" : "Notes", scan.message ? [scan.message] : [], ""],
    ["Withheld", scan.withheld, "faint"],
  ];
  const entries = lists.flatMap(([title, lines, className]) =>
    lines.length ? [element("dt", {}, title), ...lines.map((line) => element("dd", { className }, line))] : [],
  );
  byId("details").replaceChildren(
    element("h2", {}, scan.name, ...links),
    element("p", { className: "faint" }, scan.facts),
    element("dl", {}, ...entries),
  );
}

function drawPicture(scan) {
  const [picture, source] = [byId("picture"), scan?.files.picture && scan.url + scan.files.picture];
  byId("frame").hidden = !source;
  if (!source) return;
  if (picture.getAttribute("src") !== source) {
    picture.style.visibility = "hidden"; // the last patient's picture must never stand beside this one's name
    picture.src = source;
  }
  const { names } = decisions.numberingOf(scan);
  const tags = names.flatMap((name, n) => {
    if (sameNames(names, scan.levels) || scan.rows[n] == null) return [];
    const tag = element("span", {}, name);
    tag.style.top = `${100 * scan.rows[n]}%`;
    return [tag];
  });
  byId("names").replaceChildren(...tags);
}

function decide(scan, decision, then = 1) {
  decisions.set(scan, decision);
  move(then);
}

function accept(scan) {
  if (["renumbered", "corrected"].includes(decisions.of(scan))) move(1);
  else decide(scan, "accepted");
}

function renumber(scan, change) {
  const numbering = scan.levels.length ? change(decisions.numberingOf(scan)) : null;
  if (!numbering) return say("No spine has that numbering here. C2 and the sacrum stay; correct those in Slicer.");
  if (sameNames(numbering.names, scan.levels)) decisions.set(scan, scan.decision || "none");
  else decisions.set(scan, "renumbered", numbering);
  move(0);
}

function takeOtherNumbering(scan) {
  if (!scan.other) return say("This scan has no runner-up numbering; use -, + and t.");
  const own = { names: scan.levels, thoracic: scan.thoracic };
  renumber(scan, (old) => (sameNames(old.names, scan.other.names) ? own : scan.other));
}

function download() {
  if (!decisions.pending.size) return say("There is no new decision.");
  decisions.download();
  say("To apply them, run the same batch command with --decisions decisions.json, and reload this page.");
}

function say(text) {
  byId("message").textContent = text;
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select")) {
    if (event.key === "Escape" || (event.key === "Enter" && event.target.matches("input"))) event.target.blur();
    return;
  }
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const action = ACTIONS.find((action) => action.keys.includes(key));
  if (key in MOVES) move(MOVES[key]);
  else if (key === "/") byId("search").focus();
  else if (!action) return;
  else if (!event.repeat) action.button.click(); // a key that is held down must not accept a whole cohort unseen
  event.preventDefault();
}

for (const [id, options] of Object.entries(FILTERS)) {
  byId(id).append(...Object.keys(options).map((text) => element("option", {}, text)));
  byId(id).onchange = (event) => {
    event.target.blur(); // or the next key would choose another option
    update();
  };
}
for (const action of ACTIONS) {
  const properties = { title: action.hint ?? "", onclick: () => action.run(current) };
  action.button = element("button", properties, element("kbd", {}, action.keys[0]), ` ${action.title}`);
  byId("actions").append(action.button);
}
byId("search").oninput = update;
byId("filters").onsubmit = (event) => event.preventDefault();
byId("scroller").onscroll = drawRows;
byId("picture").onclick = () => byId("view").classList.toggle("zoomed");
byId("picture").onload = byId("picture").onerror = ({ target }) => {
  target.style.visibility = "";
  target.style.setProperty("--pixels", target.naturalWidth);
};
byId("all-densities").onclick = () => {
  plot.range = null;
  update();
};
addEventListener("keydown", onKey);
addEventListener("resize", draw);
addEventListener("storage", () => {
  decisions.load(); // another tab has decided something
  draw();
});
// Not at once: while a page on the disk is still opening, the browser may not have given it its storage.
addEventListener("load", () =>
  setTimeout(() => {
    if (!decisions.isLoaded) decisions.load();
    draw();
  }, 200),
);
update();
