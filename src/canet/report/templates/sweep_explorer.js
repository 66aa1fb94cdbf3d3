// The first chart. It is plain SVG, so that it need not wait for plotly.js and is there while a sweep runs.
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, each] of Object.entries(attributes)) made.setAttribute(name, each);
  made.append(...children);
  return made;
}

// An axis from one pixel to another. Its limits are in its own terms: a category's place, or a logarithm.
function scale(name, values, from, to, limits) {
  const isLog = isNumeric(name) && spansDecades(distinct(name));
  const bend = !isNumeric(name) ? each => distinct(name).indexOf(each) : isLog ? Math.log10 : Number;
  const [least, most] = [Math.min, Math.max].map(end => end(...values.map(bend)));
  const margin = isNumeric(name) ? (most - least) * 0.06 || Math.abs(most) * 0.05 || 1 : 0.5;
  const [low, high] = limits ?? [least - margin, most + margin], room = Math.abs(to - from) / 70;
  const rough = (high - low) / room, power = 10 ** Math.floor(Math.log10(rough)), step = power * [1, 2, 5, 10].find(each => each * power >= rough);
  const even = Array.from({ length: room + 2 }, (_, at) => +((Math.ceil(low / step) + at) * step).toPrecision(10));
  const ticks = !isNumeric(name) ? distinct(name) : isLog ? even.map(each => +(10 ** each).toPrecision(2)) : even;
  const holds = each => low <= bend(each) && bend(each) <= high;
  return {
    holds, ticks: ticks.filter(holds),
    place: each => from + (bend(each) - low) / (high - low) * (to - from),
    at: pixel => low + (pixel - from) / (to - from) * (high - low),
  };
}

view("explorer", section => {
  const all = [...figures, ...keys], box = section.querySelector(".chart"), note = section.querySelector(".note");
  const across = choice(section, "Across", all, leading.across), up = choice(section, "Up", all, leading.up), key = choice(section, "Colour", colourKeys());
  const some = across ? finished().filter(job => value(job, across) != null && value(job, up) != null) : [];
  if (!some.length) {
    note.replaceChildren();
    return box.replaceChildren("No finished job has figures to show.");
  }
  const levels = /^(val_)?cp$/.test(up) ? [...new Set(some.map(job => job.level))].filter(Boolean) : [];
  const zoomKey = `zoom.${across}.${up}`, zoom = state.get(zoomKey)?.split(" ").map(Number);
  const [width, height, left] = [box.clientWidth, box.clientHeight, isNumeric(up) ? 64 : 120], bottom = height - 44;
  const x = scale(across, some.map(job => value(job, across)), left, width - 20, zoom?.slice(0, 2));
  const y = scale(up, [...some.map(job => value(job, up)), ...levels], bottom, 10, zoom?.slice(2));
  const colourOf = each => COLOURS[key ? distinct(key).indexOf(each) : 0];
  const text = (words, attributes, most = 60) => shape("text", { "text-anchor": "middle", ...attributes }, String(words).slice(0, most));
  const line = (x1, y1, x2, y2, more) => shape("line", { x1, y1, x2, y2, stroke: "#e8ebef", ...more });
  const points = some.filter(job => x.holds(value(job, across)) && y.holds(value(job, up))).sort((a, b) => !!a.best - !!b.best).map(job => {
    const point = shape("path", {
      class: `point${job.best ? " best" : ""}`, fill: colourOf(key && value(job, key)), opacity: 0.8,
      d: job.best ? "M0-9 2.4-3.2 8.6-2.8 3.8 1.2 5.3 7.3 0 4-5.3 7.3-3.8 1.2-8.6-2.8-2.4-3.2Z" : "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
      transform: `translate(${x.place(value(job, across))} ${y.place(value(job, up))})`,
    }, shape("title", {}, summary(job).join("\n")));
    point.onclick = () => openJob(job, section);
    return point;
  });
  const brush = shape("rect", { fill: "#1f6fb222" }), svg = shape("svg", { width: "100%", height: "100%", viewBox: `0 0 ${width} ${height}`, role: "img" },
    ...x.ticks.flatMap(tick => [line(x.place(tick), 10, x.place(tick), bottom), text(tick, { x: x.place(tick), y: bottom + 16 }, (width - left) / x.ticks.length / 6.5)]),
    ...y.ticks.flatMap(tick => [line(left, y.place(tick), width - 20, y.place(tick)), text(tick, { x: left - 6, y: y.place(tick) + 4, "text-anchor": "end" }, 14)]),
    ...levels.filter(y.holds).map(level => line(left, y.place(level), width - 20, y.place(level), { stroke: "#1c2430", "stroke-dasharray": "6 4" })),
    text(title(across), { x: (left + width) / 2 - 10, y: height - 6 }), text(title(up), { transform: `translate(14 ${bottom / 2}) rotate(-90)` }), ...points, brush);
  const zoomTo = limits => {
    remember(zoomKey, limits);
    refresh(section);
  };
  let start;
  const spanned = event => [["offsetX", 0], ["offsetY", 1]].map(([name, at]) => [start[at], event[name]].sort((a, b) => a - b));
  svg.onmousedown = event => start = [event.offsetX, event.offsetY];
  svg.onmousemove = event => {
    if (!start || !event.buttons) return;
    const [[x0, x1], [y0, y1]] = spanned(event);
    for (const [name, each] of Object.entries({ x: x0, y: y0, width: x1 - x0, height: y1 - y0 })) brush.setAttribute(name, each);
  };
  svg.onmouseup = event => {
    const [[x0, x1], [y0, y1]] = start ? spanned(event) : [[], []];
    start = null;
    brush.setAttribute("width", 0);
    if (x1 - x0 > 8 && y1 - y0 > 8) zoomTo([x.at(x0), x.at(x1), y.at(y1), y.at(y0)].join(" "));
  };
  svg.ondblclick = () => zoomTo(null);
  box.replaceChildren(svg);
  note.replaceChildren(element("span", { className: "legend" }, ...(key ? distinct(key) : []).flatMap(each =>
    [element("span", { style: `color:${colourOf(each)}` }, `●\u00a0${key}=${short(each)}`), " "])));
});
addEventListener("resize", () => byId("explorer") && refresh(byId("explorer")));
