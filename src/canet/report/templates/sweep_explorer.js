// Any figure of the jobs against any other.
const kindOf = name => isNumeric(name) ? { isLog: spansDecades(distinct(name)) } : { categories: distinct(name) };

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
  const x = scale(some.map(job => value(job, across)), left, width - 20, { ...kindOf(across), limits: zoom?.slice(0, 2) });
  const y = scale([...some.map(job => value(job, up)), ...levels], bottom, 10, { ...kindOf(up), limits: zoom?.slice(2) });
  const points = some.filter(job => x.holds(value(job, across)) && y.holds(value(job, up))).sort((a, b) => !!a.best - !!b.best).map(job => {
    const point = shape("path", {
      class: `point${job.best ? " best" : ""}`, fill: colourOf(key, key && value(job, key)), opacity: 0.8,
      d: job.best ? "M0-9 2.4-3.2 8.6-2.8 3.8 1.2 5.3 7.3 0 4-5.3 7.3-3.8 1.2-8.6-2.8-2.4-3.2Z" : "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
      transform: `translate(${x.place(value(job, across))} ${y.place(value(job, up))})`,
    }, shape("title", {}, summary(job).join("\n")));
    point.onclick = () => openJob(job, section);
    return point;
  });
  const brush = shape("rect", { fill: "#1f6fb222" }), svg = frame(box, x, y, title(across), title(up));
  svg.append(...levels.filter(y.holds).map(level => line(x.from, y.place(level), x.to, y.place(level), { stroke: "#1c2430", "stroke-dasharray": "6 4" })), ...points, brush);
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
    [element("span", { style: `color:${colourOf(key, each)}` }, `●\u00a0${key}=${short(each)}`), " "])));
});
