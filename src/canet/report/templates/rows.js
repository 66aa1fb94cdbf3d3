// The table of test rows. Users' text enters the page through textContent alone.
(() => {
  const part = name => document.getElementById(`rows-${name}`);
  const data = JSON.parse(part("data").textContent), table = part("table"), AT_ONCE = 12;
  const OURS = ["Row", "Outcome", "Lower", "Upper", "Width", "Outside by"];
  const names = [...OURS, ...data.columns];
  const rows = data.rows.map(([row, y, lower, upper, prediction, coverage, typical, why, ...own]) => ({
    row, y, lower, upper, prediction, coverage, typical, why,
    cells: [row, y, lower, upper, upper - lower, Math.max(lower - y, y - upper, 0) || null, ...own],
  }));
  const missed = row => row.cells[5] !== null;
  const numeric = names.map((_, at) => rows.every(row => typeof row.cells[at] !== "string"));
  // One number of decimals for the target's units, which keeps the two bounds apart.
  const widths = rows.map(row => row.cells[4]).filter(width => width > 0).sort((a, b) => a - b);
  const decimals = Math.min(Math.max(2 - Math.floor(Math.log10(widths[widths.length >> 1] ?? 1)), 0), 20);
  const format = new Intl.NumberFormat("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
  const figure = value => format.format(value);
  const shown = (row, at) => row.cells[at] === null ? "" : at && at < OURS.length ? figure(row.cells[at]) : String(row.cells[at]);
  const matcher = rowSearch(rows, [
    ...["prediction", "coverage"].map(name => ({ name, cell: row => row[name], text: () => "" })),
    ...names.map((name, at) => ({ name, cell: row => row.cells[at], text: row => shown(row, at) })),
    { name: data.target, cell: row => row.y, text: row => shown(row, 1) },
  ]);

  const add = (parent, tag, text = "", more = {}) =>
    parent.appendChild(Object.assign(document.createElement(tag), { textContent: text }, more));
  let found = rows, first = 0, chosen = null;

  function search() {
    const { matches, hint } = matcher(part("search").value);
    part("hint").textContent = hint;
    found = rows.filter(row => matches(row) && (missed(row) || !part("missed").checked));
    draw(0);
  }

  function draw(from) {
    first = from;
    table.tBodies[0].replaceChildren();
    const some = found.slice(first, first + AT_ONCE);
    for (const row of some) {
      const line = add(table.tBodies[0], "tr", "", { onclick: () => choose(row, true), row });
      line.classList.toggle("marked", missed(row));
      line.ariaCurrent = row === chosen;
      add(add(line, "td"), "button", row.row, { ariaLabel: `Row ${row.row}` });
      for (let at = 1; at < names.length; at++)
        add(add(line, "td", "", { className: numeric[at] ? "number" : "" }), "div", shown(row, at));
    }
    const count = number => number.toLocaleString("en");
    part("count").textContent = found.length ? `${count(first + 1)} to ${count(first + some.length)} of ${count(found.length)} rows` : "No row matches.";
    // Not disabled, as a disabled button would drop the keyboard's focus.
    part("back").ariaDisabled = !first;
    part("on").ariaDisabled = first + AT_ONCE >= found.length;
  }

  function choose(row, reveal) {
    chosen = row;
    for (const line of table.tBodies[0].rows) line.ariaCurrent = line.row === row;
    const panel = part("chosen"), { y, lower, upper } = row;
    panel.replaceChildren();
    add(panel, "h3", `Row ${row.row}`);
    const place = y > upper ? `${figure(y - upper)} above` : y < lower ? `${figure(lower - y)} below` : "inside";
    add(panel, "p", `The interval runs from ${figure(lower)} to ${figure(upper)}, and the prediction is ${figure(row.prediction)}. The outcome, ${figure(y)}, is ${place} the interval.`);
    const start = Math.min(lower, y), span = Math.max(upper, y) - start || 1;
    const track = add(panel, "div", "", { className: "track", ariaHidden: true });
    const at = value => 100 * (value - start) / span;
    add(track, "i", "", { className: "range", style: `left:${at(lower)}%;width:${at(upper) - at(lower)}%` });
    add(track, "i", "", { className: missed(row) ? "value missed" : "value", style: `left:${at(y)}%` });
    if (row.coverage !== null) add(panel, "p", `The model gave the interval a ${(100 * row.coverage).toFixed(1)}% chance of holding the outcome.`);
    const list = items => { const parent = add(panel, "ul"); for (const item of items) add(parent, "li", item); };
    const width = `Its width is ${figure(upper - lower)}`;
    if (row.typical === null) add(panel, "p", `${width}. ${data.unexplained}`);
    else {
      add(panel, "p", `${width}, against ${figure(row.typical)} for a typical row. The largest shares of the difference:`);
      list(row.why.split(/(?<=: [+\-−][\d.,e+\-]+); /));
    }
    add(panel, "p", "Its columns:");
    list(data.columns.map((name, at) => `${name}: ${shown(row, OURS.length + at) || "(blank)"}`));
    if (reveal) panel.scrollIntoView({ block: "nearest" });
  }

  const collator = new Intl.Collator(undefined, { numeric: true });
  names.forEach((name, at) => {
    const head = add(table.tHead.rows[0], "th", "", { scope: "col", className: at && numeric[at] ? "number" : "" });
    add(head, "button", name);
    head.onclick = () => {
      const sign = head.ariaSort === "ascending" ? -1 : 1;
      for (const other of head.parentNode.cells) other.ariaSort = null;
      head.ariaSort = sign > 0 ? "ascending" : "descending";
      rows.sort(({ cells: { [at]: a } }, { cells: { [at]: b } }) =>
        (a === null) - (b === null) || sign * (numeric[at] ? a - b : collator.compare(a, b)));
      search();
    };
  });
  table.onkeydown = event => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key], row = event.target.closest("tr")?.row;
    const next = found.indexOf(row) + step;
    if (!row || !found[next]) return;
    event.preventDefault();
    draw(next - next % AT_ONCE);
    choose(found[next]);
    table.tBodies[0].rows[next % AT_ONCE].querySelector("button").focus();
  };
  part("search").oninput = part("missed").onchange = search;
  part("back").onclick = () => first && draw(first - AT_ONCE);
  part("on").onclick = () => first + AT_ONCE < found.length && draw(first + AT_ONCE);
  search();
  choose(rows[0]);
})();
