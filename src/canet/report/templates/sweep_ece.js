// Each epoch's calibration error, where lambdas are swept. Colours tell lambda1 apart, and dashes lambda3.
const DASHES = ["none", "7 4", "2 3", "10 3 2 3", "14 5"];

function curveColour(key, each) {
  const values = distinct(key), at = values.indexOf(each);
  return values.length <= COLOURS.length ? colourOf(key, each) : `hsl(${220 - 200 * at / (values.length - 1)} 70% 40%)`;
}

// A setting's jobs, epoch by epoch.
function eceByEpoch(own) {
  return Array.from({ length: Math.max(...own.map(job => job.ece.length)) }, (_, epoch) => [epoch, own.map(job => job.ece[epoch]).filter(each => each != null)])
    .filter(([, values]) => values.length).map(([epoch, values]) => ({ epoch, middle: mean(values), low: Math.min(...values), high: Math.max(...values) }));
}

function eceLegend(key, style) {
  const values = distinct(key), named = values.length <= COLOURS.length ? values : [values[0], values.at(-1)];
  return named.flatMap(each => [element("span", {},
    shape("svg", { width: 28, height: 8 }, line(0, 4, 28, 4, { stroke: "#1c2430", "stroke-width": 2, ...style(each) })), `\u00a0${key.replace("model.", "")}=${short(each)}`), " "]);
}

view("ece", section => {
  const hasCurve = job => job.ece?.some(each => each != null), lambdas = keys.filter(key => /^model\.lambda/.test(key));
  section.hidden = !lambdas.length || !jobs.some(hasCurve);
  if (section.hidden) return;
  const box = section.querySelector(".chart"), note = section.querySelector(".note"), logged = finished().filter(hasCurve);
  const task = choice(section, "Problem", [...new Set(logged.map(job => job.task))], null, String);
  const settingOf = job => words(job).filter(word => !REPEATS.includes(word.split("=")[0])).join(" ");
  const settings = [...groups(logged.filter(job => job.task === task), settingOf)];
  const curves = settings.filter((_, at) => at % Math.ceil(settings.length / MOST_CURVES) === 0).map(([name, own]) => ({ name, job: own[0], epochs: eceByEpoch(own) }));
  if (!curves.length) {
    note.replaceChildren();
    return box.replaceChildren("No finished job has a curve to show.");
  }
  const colourKey = lambdas[0];
  const dashKey = [...lambdas.slice(1).reverse(), ...colourKeys()].find(key => key !== colourKey && !/^data/.test(key) && distinct(key).length <= DASHES.length);
  const coloured = each => ({ stroke: curveColour(colourKey, each) }), dashed = each => ({ "stroke-dasharray": DASHES[distinct(dashKey).indexOf(each)] });
  const last = Math.max(...curves.map(curve => curve.epochs.at(-1).epoch)), highest = Math.max(...curves.map(curve => Math.max(...curve.epochs.map(each => each.high))));
  const x = scale([0, last], 64, box.clientWidth - 20, { limits: [0, last || 1] }), y = scale([0, highest], box.clientHeight - 44, 10, { limits: [0, 1.03 * highest || 1] });
  x.ticks = x.ticks.filter(Number.isInteger);
  const along = (epochs, name) => epochs.map(each => `${x.place(each.epoch)},${y.place(each[name])}`);
  const svg = frame(box, x, y, "Epoch", "Validation ECE");
  for (const { job, epochs } of curves) svg.append(shape("polygon", {
    class: "band", points: [...along(epochs, "low"), ...along(epochs, "high").reverse()].join(" "), fill: curveColour(colourKey, value(job, colourKey)),
  }));
  // The first point comes twice, so that a single epoch shows as a dot.
  for (const { name, job, epochs } of curves) svg.append(shape("polyline", {
    class: "curve", points: along([epochs[0], ...epochs], "middle").join(" "), ...coloured(value(job, colourKey)), ...dashKey && dashed(value(job, dashKey)),
  }, shape("title", {}, `${name}\nECE after the last epoch: ${short(epochs.at(-1).middle)}`)));
  box.replaceChildren(svg);
  note.replaceChildren(element("span", { className: "legend" }, ...eceLegend(colourKey, coloured), ...dashKey ? [element("br"), ...eceLegend(dashKey, dashed)] : []),
    curves.length < settings.length ? `${curves.length} of ${settings.length} settings are drawn. Filter the jobs to see others.` : "");
});
