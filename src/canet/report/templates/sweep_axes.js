// What the first charts share. They are plain SVG, so that they need not wait for plotly.js and are there while a sweep runs.
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, each] of Object.entries(attributes)) made.setAttribute(name, each);
  made.append(...children);
  return made;
}

// An axis from one pixel to another. Its limits are in its own terms: a category's place, or a logarithm.
function scale(values, from, to, { categories, isLog, limits } = {}) {
  const bend = categories ? each => categories.indexOf(each) : isLog ? Math.log10 : Number;
  const [least, most] = [Math.min, Math.max].map(end => end(...values.map(bend)));
  const margin = categories ? 0.5 : (most - least) * 0.06 || Math.abs(most) * 0.05 || 1;
  const [low, high] = limits ?? [least - margin, most + margin], room = Math.abs(to - from) / 70;
  const rough = (high - low) / room, power = 10 ** Math.floor(Math.log10(rough)), step = power * [1, 2, 5, 10].find(each => each * power >= rough);
  const even = Array.from({ length: room + 2 }, (_, at) => +((Math.ceil(low / step) + at) * step).toPrecision(10));
  const ticks = categories ?? (isLog ? even.map(each => +(10 ** each).toPrecision(2)) : even);
  const holds = each => low <= bend(each) && bend(each) <= high;
  return {
    from, to, holds, ticks: ticks.filter(holds),
    place: each => from + (bend(each) - low) / (high - low) * (to - from),
    at: pixel => low + (pixel - from) / (to - from) * (high - low),
  };
}

const line = (x1, y1, x2, y2, more) => shape("line", { x1, y1, x2, y2, stroke: "#e8ebef", ...more });

// A chart's grid, ticks and titles, in an SVG that fills the box.
function frame(box, x, y, across, up) {
  const text = (words, attributes, most = 60) => shape("text", { "text-anchor": "middle", ...attributes }, String(words).slice(0, most));
  return shape("svg", { width: "100%", height: "100%", viewBox: `0 0 ${box.clientWidth} ${box.clientHeight}`, role: "img" },
    ...x.ticks.flatMap(tick => [line(x.place(tick), y.to, x.place(tick), y.from), text(tick, { x: x.place(tick), y: y.from + 16 }, (box.clientWidth - x.from) / x.ticks.length / 6.5)]),
    ...y.ticks.flatMap(tick => [line(x.from, y.place(tick), x.to, y.place(tick)), text(tick, { x: x.from - 6, y: y.place(tick) + 4, "text-anchor": "end" }, 14)]),
    text(across, { x: (x.from + x.to) / 2, y: box.clientHeight - 6 }), text(up, { transform: `translate(14 ${y.from / 2}) rotate(-90)` }));
}

addEventListener("resize", () => ["ece", "explorer"].forEach(id => byId(id) && refresh(byId(id))));
