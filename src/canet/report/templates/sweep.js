const { jobs, keys, names, ensembles, pairs, leading } = JSON.parse(document.getElementById("data").textContent);
const COLOURS = ["#1f6fb2", "#c8571b", "#2e8b57", "#8e5bb5", "#b8860b", "#d0487e", "#17899c", "#6b7280"];
const MOST_CURVES = 60, MOST_PAIRS = 30;
const figures = Object.keys(names).filter(name => jobs.some(job => job[name] != null));
const chief = [...new Set([leading.up, leading.across, leading.score])], bySkill = leading.score === "brier_skill";
const filters = new Map(), charts = [];

// Plotly reads tags and templates in a text, and a user's text must stay text.
const plain = text => String(text).replace(/[&<>%]/g, sign => `&#${sign.charCodeAt(0)};`);
const wrapped = (text, width) => (String(text).match(new RegExp(`.{1,${width}}(?= |$)|.{1,${width}}`, "gu")) ?? [""]).map(plain).join("<br>");
const title = name => names[name] ?? name;
const value = (job, name) => name in names ? job[name] : job.settings[name];
const remembered = compute => {
  const known = new Map();
  return name => (known.has(name) ? known : known.set(name, compute(name))).get(name);
};
const isNumeric = remembered(name => name in names || jobs.every(job => job.settings[name] !== "" && isFinite(job.settings[name])));
const distinct = remembered(name => [...new Set(jobs.map(job => value(job, name)).filter(each => each != null))]
  .sort((a, b) => a - b || String(a).localeCompare(b)));
const isGraded = name => isNumeric(name) && distinct(name).length > 12;
const spansDecades = values => values[0] > 0 && values.at(-1) / values[0] > 30;
const short = each => typeof each === "number" || /^-?\d*\.\d{5,}/.test(each) ? +(+each).toPrecision(4) : each;
const shown = () => jobs.filter(job => [...filters.values()].every(keeps => keeps(job)));
const finished = () => shown().filter(job => job.status === "done");
const describe = remembered(job => [
  ...keys.map(key => wrapped(`${key}=${short(job.settings[key])}`, 36)),
  ...chief.filter(name => job[name] != null).map(name => `${title(name)}: ${short(job[name])}`),
].join("<br>"));

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function choice(section, label, options, first, name = title) {
  const select = element("select", { ariaLabel: label }, ...options.map(each => element("option", { value: each }, name(each))));
  select.value = options.includes(first) ? first : options[0];
  section.querySelector(".controls").append(element("label", {}, `${label} `, select));
  return select;
}

function chart(id, prepare) {
  const section = document.getElementById(id);
  if (!section) return;
  const box = section.querySelector(".chart"), figure = prepare(section, box);
  const draw = () => {
    const [traces, layout] = figure();
    const axis = own => ({ automargin: true, zeroline: false, gridcolor: "#e8ebef", ...own });
    return Plotly.react(box, traces, {
      font: { family: "system-ui, sans-serif", size: 12 }, margin: { l: 10, r: 16, t: 16, b: 10 }, hovermode: "closest",
      hoverlabel: { align: "left" }, legend: { orientation: "h", y: 1.02, yanchor: "bottom" }, dragmode: innerWidth < 640 ? false : "zoom",
      ...layout, xaxis: axis(layout.xaxis), yaxis: axis(layout.yaxis),
    }, { responsive: true, displayModeBar: false });
  };
  section.onchange = draw;
  charts.push({ draw, box });
}

function linked(some, more) {
  return { customdata: some.map(job => job?.folder), text: some.map(job => job ? describe(job) : ""), hoverinfo: "text", ...more };
}

// One trace for each value of a key, or one for all jobs if it has many.
function byColour(some, key, trace) {
  const values = key && distinct(key).length <= COLOURS.length ? distinct(key) : [null];
  return values.map((each, at) => ({
    name: wrapped(`${key}=${short(each)}`, 30), showlegend: each !== null,
    ...trace(some.filter(job => each === null || value(job, key) === each), COLOURS[at]),
  }));
}

function axisOf(name) {
  const type = !isNumeric(name) ? "category" : spansDecades(distinct(name)) ? "log" : "linear";
  return { title: { text: wrapped(title(name), 40) }, type };
}

const position = name => isNumeric(name) ? job => value(job, name) : job => wrapped(value(job, name), 18);
const colourKeys = keys.filter(key => distinct(key).length <= COLOURS.length && !["seed", "data.split"].includes(key));
const colourChoice = section => colourKeys.length ? choice(section, "Colour", colourKeys) : {};

chart("explorer", section => {
  const all = [...figures, ...keys], x = choice(section, "Across", all, leading.across), y = choice(section, "Up", all, leading.up);
  const colour = colourChoice(section);
  return () => {
    const [across, up, some] = [position(x.value), position(y.value), finished()];
    const traces = byColour(some, colour.value, (own, color) => linked(own, {
      x: own.map(across), y: own.map(up), mode: "markers",
      marker: { color, opacity: 0.8, size: own.map(job => job.recommended ? 16 : 8), symbol: own.map(job => job.recommended ? "star" : "circle") },
    }));
    const levels = /cp$/.test(y.value) ? [...new Set(some.map(job => job.level))] : [];
    const shapes = levels.map(level => ({ type: "line", xref: "paper", x0: 0, x1: 1, y0: level, y1: level, line: { dash: "dash", width: 1 } }));
    return [traces, { xaxis: axisOf(x.value), yaxis: axisOf(y.value), shapes }];
  };
});

chart("parallel", (section, box) => {
  const colour = colourChoice(section);
  // The axes lie across, one under another, so that their names have room on a phone.
  const axes = [...keys, ...chief.filter(name => figures.includes(name))].map(name => {
    const values = distinct(name), bend = spansDecades(values) ? Math.log : Number;
    const [low, high] = [values[0], values.at(-1)].map(bend), graded = name in names || isGraded(name);
    const place = each => each == null ? null : values.length < 2 ? 0.5 : graded ? (bend(each) - low) / (high - low) : values.indexOf(each) / (values.length - 1);
    return { name, place, ticks: graded || values.length > 6 ? [values[0], values.at(-1)] : values };
  });
  box.style.height = `${3.6 * axes.length + 4}rem`;
  const annotations = axes.flatMap(({ place, ticks }, y) => ticks.map(tick => ({
    x: place(tick), y, text: wrapped(short(tick), 14), showarrow: false, yanchor: "bottom", bgcolor: "#ffffffcc", font: { size: 11 },
    xanchor: place(tick) === 0 ? "left" : place(tick) === 1 ? "right" : "center",
  })));
  return () => {
    const some = finished(), opacity = Math.max(0.15, Math.min(0.7, 25 / some.length));
    const traces = byColour(some, colour.value, (own, color) => linked(own.flatMap(job => [...axes.map(() => job), null]), {
      x: own.flatMap(job => [...axes.map(axis => axis.place(value(job, axis.name))), null]),
      y: own.flatMap(() => [...axes.keys(), null]), mode: "lines", line: { color, width: 1.2 }, opacity,
    }));
    const yaxis = { tickvals: [...axes.keys()], ticktext: axes.map(axis => wrapped(title(axis.name), 16)), range: [axes.length - 0.7, -0.6], gridcolor: "#7a8491" };
    return [traces, { xaxis: { visible: false, range: [-0.02, 1.02] }, yaxis, annotations }];
  };
});

chart("curves", section => {
  const logged = [...new Set(jobs.flatMap(job => Object.keys(job.history)))].filter(name => name !== "epoch");
  const curve = choice(section, "Curve", logged, "val/loss"), colour = colourChoice(section);
  const note = element("p", { className: "cut" });
  section.append(note);
  return () => {
    const all = finished().filter(job => job.history[curve.value]);
    const some = all.filter((_, at) => at % Math.ceil(all.length / MOST_CURVES) === 0);
    note.textContent = some.length < all.length ? `${some.length} of ${all.length} curves are drawn. Filter the jobs to see others.` : "";
    const along = (own, name) => own.flatMap(job => [...job.history[name], null]);
    const traces = byColour(some, colour.value, (own, color) => linked(own.flatMap(job => [...job.history.epoch.map(() => job), null]), {
      x: along(own, "epoch"), y: along(own, curve.value), mode: "lines", line: { color, width: 1.2 }, opacity: 0.7,
    }));
    return [traces, { xaxis: { title: { text: "Epoch" } }, yaxis: { title: { text: plain(curve.value) } } }];
  };
});

chart("seeds", section => {
  const figure = choice(section, "Figure", figures.filter(name => ensembles.some(each => each[name] != null)), leading.score);
  return () => {
    const some = finished().filter(job => job.ensemble != null), numbers = [...new Set(some.map(job => job.ensemble))];
    return [[
      linked(some, { name: "One seed", x: some.map(job => job.ensemble + 1), y: some.map(job => job[figure.value]), mode: "markers", marker: { color: COLOURS[0], opacity: 0.6 } }),
      { name: "Ensemble", x: numbers.map(at => at + 1), y: numbers.map(at => ensembles[at][figure.value]), mode: "markers", hoverinfo: "y", marker: { color: COLOURS[1], symbol: "diamond", size: 9 } },
    ], { xaxis: { title: { text: "Ensemble, as numbered below" }, dtick: Math.ceil(ensembles.length / 10) }, yaxis: axisOf(figure.value) }];
  };
});

chart("times", section => {
  const colour = colourChoice(section), seconds = "run.fit_cpu_seconds";
  return () => {
    const some = finished().sort((a, b) => b[seconds] - a[seconds]);
    const traces = byColour(some, colour.value, (own, color) => linked(own, {
      x: own.map(job => some.indexOf(job) + 1), y: own.map(job => job[seconds]), mode: "markers", marker: { color },
    }));
    return [traces, { xaxis: { title: { text: "Jobs, slowest first" } }, yaxis: { title: { text: title(seconds) }, rangemode: "tozero" } }];
  };
});

chart("paired", (section, box) => {
  const task = choice(section, "Task", [...new Set(pairs.map(pair => pair.task))], null, String);
  const note = element("p", { className: "cut" });
  box.after(note);
  return () => {
    const all = pairs.filter(pair => pair.task === task.value).sort((a, b) => (bySkill ? -1 : 1) * (a.difference - b.difference)), some = all.slice(0, MOST_PAIRS);
    note.textContent = some.length < all.length ? `The best ${some.length} of ${all.length} settings are drawn.` : "";
    const ticktext = some.map(pair => wrapped(pair.setting.replace(/\d*\.\d{5,}/g, short), innerWidth < 640 ? 22 : 60));
    const height = 90 + some.length * (10 + 15 * Math.max(...ticktext.map(text => text.split("<br>").length)));
    box.style.height = `${height}px`;
    return [[{
      x: some.map(pair => pair.difference), y: [...some.keys()], mode: "markers", hoverinfo: "x", marker: { color: COLOURS[0], size: 8 },
      error_x: { array: some.map(pair => pair.high == null ? 0 : pair.high - pair.difference), color: COLOURS[0], width: 0 },
    }], { height, xaxis: { title: { text: bySkill ? "Difference in Brier skill" : "Difference, in sd" }, zeroline: true }, yaxis: { tickvals: [...some.keys()], ticktext, range: [some.length - 0.5, -0.5] } }];
  };
});

function addFilters(section) {
  const count = element("p", { className: "cut", id: "count" });
  for (const name of [...keys, ...[leading.up, leading.across].filter(each => figures.includes(each))]) {
    if (name in names || isGraded(name)) {
      const [low, high] = ["from", "to"].map(end => element("input", { type: "number", step: "any", placeholder: end, ariaLabel: `${title(name)} ${end}` }));
      section.querySelector(".controls").append(element("label", {}, `${title(name)} `, low, " ", high));
      const within = (job, end, sign) => end.value === "" || (value(job, name) != null && sign * (value(job, name) - end.value) >= 0);
      filters.set(name, job => within(job, low, 1) && within(job, high, -1));
    } else {
      const values = distinct(name), select = choice(section, name, [-1, ...values.keys()], -1, at => at < 0 ? "any" : values[at] || "(not set)");
      filters.set(name, job => select.value < 0 || job.settings[name] === values[select.value]);
    }
  }
  section.append(count);
  section.onchange = () => {
    const kept = new Set(shown());
    count.textContent = `${kept.size} of ${jobs.length} jobs are shown.`;
    for (const row of document.querySelectorAll("#jobs tbody tr")) row.hidden = !kept.has(jobs[row.dataset.row]);
    charts.forEach(({ draw }) => draw());
  };
}

if (document.getElementById("filters")) addFilters(document.getElementById("filters"));
// One at a time, so that the first is on the screen before the rest are drawn.
(async () => {
  for (const { draw, box } of charts) {
    await draw();
    box.on("plotly_click", ({ points: [point] }) => {
      if (point.customdata) location.href = `./${encodeURIComponent(point.customdata)}/report.html`;
    });
    await new Promise(resume => setTimeout(resume));
  }
  document.body.dataset.drawn = "";
})();
onbeforeprint = () => {
  for (const { box } of charts) Plotly.relayout(box, { width: 680 });
  for (const log of document.querySelectorAll("details")) log.open = true;
};
onafterprint = () => charts.forEach(({ draw }) => draw());
