// The charts that plotly.js draws. It is 5 MB, and is run only once the rest is on the screen.
const MOST_PAIRS = 30, INK = "#1c2430", charts = [];

// Plotly reads tags and templates in a text, and a user's text must stay text.
const plain = text => String(text).replace(/[&<>%]/g, sign => `&#${sign.charCodeAt(0)};`);
const wrapped = (text, width) => (String(text).match(new RegExp(`.{1,${width}}(?= |$)|.{1,${width}}`, "gu")) ?? [""]).map(plain).join("<br>");
const describe = job => summary(job).map(line => wrapped(line, 36)).join("<br>");
const colourChoice = section => choice(section, "Colour", colourKeys());

function chart(id, figure) {
  const draw = async section => {
    const box = section.querySelector(".chart"), [traces, layout] = figure(section, box), isNew = !box.on;
    const axis = own => ({ automargin: true, zeroline: false, gridcolor: "#e8ebef", ...own });
    await Plotly.react(box, traces, {
      font: { family: "system-ui, sans-serif", size: 12 }, margin: { l: 10, r: 16, t: 16, b: 10 }, hovermode: "closest",
      hoverlabel: { align: "left" }, legend: { orientation: "h", y: 1.02, yanchor: "bottom" }, dragmode: innerWidth < 640 ? false : "zoom",
      ...layout, xaxis: axis(layout.xaxis), yaxis: axis(layout.yaxis),
    }, { responsive: true, displayModeBar: false });
    if (isNew) box.on("plotly_click", ({ points: [{ customdata }] }) => customdata && openJob(jobs.find(job => job.folder === customdata), section));
  };
  charts.push([id, draw]);
}

function linked(some, more) {
  return { customdata: some.map(job => job?.folder), text: some.map(job => job ? job.hover ??= describe(job) : ""), hoverinfo: "text", ...more };
}

// One trace for each value of a key, or one for all jobs if it has many.
function byColour(some, key, trace) {
  const values = key && distinct(key).length <= COLOURS.length ? distinct(key) : [null];
  return values.map(each => ({
    name: wrapped(`${key}=${short(each)}`, 30), showlegend: each !== null,
    ...trace(some.filter(job => each === null || value(job, key) === each), colourOf(each === null ? null : key, each)),
  }));
}

function axisOf(name) {
  const type = !isNumeric(name) ? "category" : spansDecades(distinct(name)) ? "log" : "linear";
  return { title: { text: wrapped(title(name), 40) }, type };
}

chart("parallel", (section, box) => {
  const colour = colourChoice(section);
  // The axes lie across, one under another, so that their names have room on a phone.
  const axes = [...keys, ...chief()].map(name => {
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
  const some = finished(), opacity = Math.max(0.15, Math.min(0.7, 25 / some.length));
  const traces = byColour(some, colour, (own, color) => linked(own.flatMap(job => [...axes.map(() => job), null]), {
    x: own.flatMap(job => [...axes.map(axis => axis.place(value(job, axis.name))), null]),
    y: own.flatMap(() => [...axes.keys(), null]), mode: "lines", line: { color, width: 1.2 }, opacity,
  }));
  const yaxis = { tickvals: [...axes.keys()], ticktext: axes.map(axis => wrapped(title(axis.name), 16)), range: [axes.length - 0.7, -0.6], gridcolor: "#7a8491" };
  return [traces, { xaxis: { visible: false, range: [-0.02, 1.02] }, yaxis, annotations }];
});

chart("curves", section => {
  const logged = [...new Set(jobs.flatMap(job => Object.keys(job.curves)))].filter(name => name !== "epoch");
  const curve = choice(section, "Curve", logged, "val/loss"), colour = colourChoice(section);
  const note = section.querySelector(".note");
  section.hidden = !logged.length;
  const all = finished().filter(job => job.curves[curve]);
  const some = all.filter((_, at) => at % Math.ceil(all.length / MOST_CURVES) === 0);
  note.textContent = some.length < all.length ? `${some.length} of ${all.length} curves are drawn. Filter the jobs to see others.` : "";
  const along = (own, name) => own.flatMap(job => [...job.curves[name], null]);
  const traces = byColour(some, colour, (own, color) => linked(own.flatMap(job => [...job.curves.epoch.map(() => job), null]), {
    x: along(own, "epoch"), y: along(own, curve), mode: "lines", line: { color, width: 1.2 }, opacity: 0.7,
  }));
  return [traces, { xaxis: { title: { text: "Epoch" } }, yaxis: { title: { text: plain(curve) } } }];
});

chart("seeds", section => {
  const figure = choice(section, "Figure", figures.filter(name => data.ensembles.some(each => each[name] != null)), leading.score);
  const key = colourChoice(section), some = finished().filter(job => job.ensemble_number != null), numbers = [...new Set(some.map(job => job.ensemble_number))];
  return [[
    linked(some, { name: "One seed", x: some.map(job => job.ensemble_number + 1), y: some.map(job => job[figure]), mode: "markers", marker: { color: some.map(job => colourOf(key, key && value(job, key))), opacity: 0.6 } }),
    { name: "Ensemble", x: numbers.map(at => at + 1), y: numbers.map(at => data.ensembles[at][figure]), mode: "markers", hoverinfo: "y", marker: { color: INK, symbol: "diamond", size: 9 } },
  ], { xaxis: { title: { text: "Ensemble, as numbered below" }, dtick: Math.ceil(data.ensembles.length / 10) }, yaxis: axisOf(figure) }];
});

chart("times", section => {
  const colour = colourChoice(section), seconds = "run.fit_cpu_seconds";
  const some = finished().sort((a, b) => b[seconds] - a[seconds]);
  const traces = byColour(some, colour, (own, color) => linked(own, {
    x: own.map(job => some.indexOf(job) + 1), y: own.map(job => job[seconds]), mode: "markers", marker: { color },
  }));
  return [traces, { xaxis: { title: { text: "Jobs, slowest first" } }, yaxis: { title: { text: title(seconds) }, rangemode: "tozero" } }];
});

chart("paired", (section, box) => {
  const all = chosenPairs(section).filter(pair => pair.isShown && pair.splits).sort((a, b) => (leading.bySkill ? -1 : 1) * (a.difference - b.difference)), some = all.slice(0, MOST_PAIRS);
  section.querySelector(".note").textContent = some.length < all.length ? `The first ${some.length} of ${all.length} settings are drawn.` : "";
  const ticktext = some.map(pair => wrapped(pair.setting.replace(/\d*\.\d{5,}/g, short) + (pair.isReference ? " (reference)" : ""), innerWidth < 640 ? 22 : 60));
  const height = 90 + some.length * (10 + 15 * Math.max(1, ...ticktext.map(text => text.split("<br>").length)));
  box.style.height = `${height}px`;
  return [[{
    x: some.map(pair => pair.difference), y: [...some.keys()], mode: "markers", hoverinfo: "x", marker: { color: INK, size: 8 },
    error_x: { array: some.map(pair => pair.reach || 0), color: INK, width: 0 },
  }], { height, xaxis: { title: { text: leading.bySkill ? "Difference in Brier skill" : leading.censored ? "Difference in integrated Brier score" : "Difference, in sd" }, zeroline: true }, yaxis: { tickvals: [...some.keys()], ticktext, range: [some.length - 0.5, -0.5] } }];
});

chart("levels", section => {
  const all = finished().filter(job => job.levels), task = choice(section, "Problem", [...new Set(all.map(job => job.task))], null, String);
  const settings = groups(all.filter(job => job.task === task), job => job.setting);
  const key = colourChoice(section), hue = job => colourOf(key, key && value(job, key));
  const alike = groups(jobs.filter(job => job.levels && job.task === task), hue);
  const traces = [...settings].map(([setting, own]) => {
    const place = [...new Set(alike.get(hue(own[0])).map(job => job.setting))].indexOf(setting);
    const levels = [...groups(own.flatMap(job => job.levels.filter(row => row.cp != null)), row => row.level)].sort(([a], [b]) => a - b);
    return {
      name: wrapped(setting, 40), x: levels.map(([level]) => level), y: levels.map(([, rows]) => mean(rows.map(row => row.cp))), mode: "lines+markers",
      line: { color: hue(own[0]) }, marker: { symbol: place % 25 }, showlegend: settings.size <= COLOURS.length, hoverlabel: { namelength: -1 },
    };
  });
  const ends = [Math.min, Math.max].map(end => end(...traces.flatMap(trace => trace.x)));
  const asked = { x: ends, y: ends, mode: "lines", line: { dash: "dash", width: 1, color: INK }, showlegend: false, hoverinfo: "skip" };
  return [[asked, ...traces], { xaxis: { title: { text: "Level asked" } }, yaxis: { title: { text: "Coverage delivered" } } }];
});

chart("lambdas", section => {
  const own = bySetting(finished()), jobsOf = grid => data.grids[grid].flatMap(named => own(...named));
  const grid = choice(section, "Grid", Object.keys(data.grids).filter(each => jobsOf(each).length), null, String);
  const figure = choice(section, "Figure", figures, leading.up), some = grid ? jobsOf(grid).filter(job => job[figure] != null) : [];
  const [y, x] = ["model.lambda1", "model.lambda3"].map(key => distinct(key).filter(each => some.some(job => value(job, key) === each)));
  const z = y.map(one => x.map(three => mean(some.filter(job => value(job, "model.lambda1") === one && value(job, "model.lambda3") === three).map(job => job[figure]))));
  const axis = text => ({ type: "category", title: { text }, showgrid: false });
  return [[{ type: "heatmap", x, y, z, texttemplate: "%{z:.3f}", colorscale: [[0, "#f1f6fb"], [1, COLOURS[0]]], showscale: false, hoverinfo: "z" }], { xaxis: axis("lambda3"), yaxis: axis("lambda1") }];
});

(async () => {
  const pause = () => new Promise(resume => setTimeout(resume, 30));
  await pause();
  if (byId("explorer")) document.head.append(element("script", { text: byId("plotly").text }));
  for (const [id, draw] of charts) {
    await view(id, draw);
    if (byId(id)) await pause();
  }
  returnToPlace();
  if (state.has("place")) remember("place", null);
  history.scrollRestoration = "auto";
  document.body.dataset.drawn = "";
})();
onbeforeprint = () => {
  for (const box of document.querySelectorAll(".js-plotly-plot")) Plotly.relayout(box, { width: 680 });
  for (const log of document.querySelectorAll("details")) log.open = true;
};
onafterprint = () => refresh();
