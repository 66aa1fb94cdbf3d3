// The jobs, the filters, and the reader's choices, which live in the address.
const data = JSON.parse(document.getElementById("data").textContent), { names } = data;
const COLOURS = ["#1f6fb2", "#c8571b", "#2e8b57", "#8e5bb5", "#b8860b", "#d0487e", "#17899c", "#6b7280"];
const MOST_CURVES = 60, REPEATS = ["seed", "data.split"];
const views = [], known = new Map();
let jobs, keys, figures, leading, shown, state = new URLSearchParams(location.hash.slice(1));

const byId = id => document.getElementById(id);
const title = name => names[name] ?? name;
const value = (job, name) => name in names ? job[name] : job.settings[name] ?? "";
const remembered = (label, compute) => name => {
  const key = `${label} ${name}`;
  return (known.has(key) ? known : known.set(key, compute(name))).get(key);
};
const isNumeric = remembered("numeric", name => name in names || jobs.every(job => value(job, name) !== "" && isFinite(value(job, name))));
const distinct = remembered("distinct", name => [...new Set(jobs.map(job => value(job, name)).filter(each => each != null))]
  .sort(name in names ? (a, b) => a - b : naturally));
const isGraded = name => isNumeric(name) && distinct(name).length > 12;
const spansDecades = values => values[0] > 0 && values.at(-1) / values[0] > 30;
const short = each => typeof each === "number" || /^-?\d*\.\d{5,}/.test(each) ? +(+each).toPrecision(4) : each;
const finished = () => shown.filter(job => job.status === "done");
const chief = () => [...new Set([leading.up, leading.score, leading.across])].filter(name => figures.includes(name));
const words = job => keys.filter(key => value(job, key) !== "").map(key => `${key}=${short(value(job, key))}`);
const summary = job => [...words(job), ...chief().filter(name => job[name] != null).map(name => `${title(name)}: ${short(job[name])}`)];
const colourKeys = () => keys.filter(key => distinct(key).length <= COLOURS.length && !REPEATS.includes(key))
  .sort((a, b) => /^data/.test(a) - /^data/.test(b));
// By the value's place among all jobs, so that no filter and no chart changes it.
const colourOf = (key, each) => COLOURS[key ? distinct(key).indexOf(each) : 0];
const mean = values => values.reduce((sum, each) => sum + each, 0) / values.length;
const groups = (some, keyOf) => some.reduce((all, job) => (all.get(keyOf(job))?.push(job) ?? all.set(keyOf(job), [job]), all), new Map());
const pageOf = job => `./${encodeURIComponent(job.folder)}/report.html`;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function redrawCommand(job) {
  const text = data.redraw.replace(/\{\}(?!.*\{\})/, job ? `/${job.folder}` : "");
  return element("div", { className: "command" }, element("code", {}, text), element("button", {}, "Copy"));
}

function openJob(job, section) {
  if (job.page) location.href = pageOf(job);
  else section.querySelector(".note").replaceChildren("This job has no page yet. This command draws it:", redrawCommand(job));
}

function remember(name, chosen, isStep = false) {
  if (chosen === null) state.delete(name);
  else state.set(name, chosen);
  history[isStep ? "pushState" : "replaceState"](null, "", `#${state}`);
}

// A control is made once, so that a refresh neither closes it nor takes the focus from it.
function control(section, label, make) {
  const controls = section.querySelector(".controls");
  return [...controls.children].find(each => each.label === label)
    ?? controls.appendChild(element("label", { label }, `${label} `, ...make()));
}

function choice(section, label, options, first, name = title) {
  const key = `${section.id}.${label}`, isFilter = section.id === "filters";
  const select = control(section, label, () => [element("select", { ariaLabel: label, autocomplete: "off" })]).firstElementChild;
  if (JSON.stringify(select.offered) !== JSON.stringify(options)) {
    select.replaceChildren(...options.map(each => element("option", {}, name(each))));
    select.offered = options;
  }
  select.parentNode.hidden = options.length < 2;
  select.onchange = () => {
    remember(key, options[select.selectedIndex], isFilter);
    refresh(isFilter ? null : section);
  };
  const at = Math.max(0, options.indexOf([state.get(key), first].find(each => options.includes(each))));
  if (select.selectedIndex !== at) select.selectedIndex = at;
  return options[at];
}

function range(section, name) {
  const ends = ["from", "to"];
  const inputs = control(section, title(name), () => ends.flatMap(end =>
    [element("input", { type: "number", step: "any", placeholder: end, ariaLabel: `${title(name)} ${end}`, autocomplete: "off" }), " "])).children;
  const [low, high] = ends.map((end, at) => {
    const key = `filters.${name}.${end}`, input = inputs[at];
    input.onchange = () => {
      remember(key, input.value || null, true);
      refresh();
    };
    if (input.applied !== state.get(key)) input.value = input.applied = state.get(key);
    return state.get(key);
  });
  const within = (job, end, sign) => end === null || (value(job, name) != null && sign * (value(job, name) - end) >= 0);
  return job => within(job, low, 1) && within(job, high, -1);
}

function applyFilters() {
  const section = byId("filters"), oneOf = (name, values, of) => {
    const chosen = choice(section, name, [null, ...values], null, each => each === null ? "any" : each || "(not set)");
    return job => chosen === null || of(job) === chosen;
  };
  const filters = [
    ...keys.map(key => isGraded(key) && !data.progress ? range(section, key) : oneOf(key, distinct(key), job => value(job, key))),
    oneOf("Status", [...new Set(data.progress ? ["done", "running", "failed", "waiting"] : jobs.map(job => job.status))], job => job.status),
    ...chief().map(name => range(section, name)),
  ];
  shown = jobs.filter(job => filters.every(keeps => keeps(job)));
  section.querySelector(".note").textContent = `${shown.length} of ${jobs.length} jobs are shown.`;
}

function view(id, draw) {
  const section = byId(id);
  if (!section) return;
  views.push({ section, draw });
  return draw(section);
}

function refresh(only) {
  if (!only) applyFilters();
  for (const { section, draw } of views) if (!only || only === section) draw(section);
}

function load(lines) {
  jobs = lines;
  known.clear();
  keys = data.keys ?? [...new Set(jobs.flatMap(job => Object.keys(job.settings)))].sort().filter(key => distinct(key).length > 1);
  figures = Object.keys(names).filter(name => jobs.some(job => job[name] != null));
  const bySkill = jobs.some(job => job.assessor);
  leading = bySkill ? { across: "ece1", up: "brier_skill", score: "brier_skill", bySkill } : { across: "iw_std", up: "cp", score: "interval_score_std" };
  if (figures.includes("integrated_brier")) leading = { across: "integrated_brier", up: "cp", score: "integrated_brier", censored: true };
  refresh();
}

onpopstate = () => {
  state = new URLSearchParams(location.hash.slice(1));
  refresh();
};
load(data.jobs ?? data.progress.jobs);
