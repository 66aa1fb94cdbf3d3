// From a query to the rows that it means, or to a hint. Of columns with one name, the last counts.
function rowSearch(rows, columns) {
  const fold = text => String(text).normalize("NFKC").toLowerCase().replace(/\s+/g, " ").trim();
  const bare = text => text.trim().replace(/^(["'`])(.*)\1$/, "$2");
  // The page holds true and false, however the table spelled them.
  const TRUTH = { true: ["true", "yes", "wahr", "vrai", "t", "y", "1"], false: ["false", "no", "falsch", "faux", "f", "n", "0"] };
  const SIGN = /(<=|>=|!=|<>|==|≤|≥|≠|<|>|=)/g, SAME = { "==": "=", "!=": "<>", "≠": "<>", "≤": "<=", "≥": ">=" };
  const AND = / and | ?&&? ?|[,;] /;
  const some = list => list.slice(0, 20).join(", ") + (list.length > 20 ? ", …" : "");

  for (const column of columns) {
    const cells = rows.map(column.cell).filter(cell => cell !== null);
    column.labels = [...new Set(cells.filter(cell => typeof cell === "string"))];
    const all = pattern => column.labels.every(label => pattern.test(label));
    column.kind = all(/^-?inf$/) ? "number" : all(/^(true|false)$/) ? "flag" : all(/^\d{4}-\d\d-\d\d/) ? "date" : "label";
  }
  const spellings = (column, row) => column.kind === "flag" && column.cell(row) ? TRUTH[column.cell(row)].slice(0, 4)
    : column.kind === "number" && column.text(row) ? [column.text(row), column.cell(row)] : [column.text(row)];
  const texts = new Map(rows.map(row => [row, columns.flatMap(column => spellings(column, row)).map(fold).join("\n")]));

  // Whole words, so that male is not found in female. Scripts without spaces have no such ends.
  function whole(word) {
    const letter = "[\\p{Cased}\\p{N}]", end = at => new RegExp(letter, "u").test(word.at(at));
    const escaped = word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
    return new RegExp(`${end(0) ? `(?<!${letter}|\\d[.,](?=\\d))` : ""}${escaped}${end(-1) ? `(?!${letter}|(?<=\\d)[.,]\\d)` : ""}`, "u");
  }

  function words(query) {
    const patterns = (query.match(/"[^"]+"|\S+/g) ?? []).map(word => whole(bare(word) || word));
    return { matches: row => patterns.every(pattern => pattern.test(texts.get(row))) };
  }

  function compared(column, sign, value) {
    const by = order => ({ matches: row => column.cell(row) !== null && sign.includes("<=>"[Math.sign(order(row)) + 1]) });
    if (!value) return { hint: `Give a value to compare ${column.name} with.` };
    if (column.kind === "number") {
      const digits = value.replace(/[\p{Sc} %]|,(?=\d{3}(?!\d))/gu, "").replace("−", "-");
      const bound = Number(digits || NaN) / (column === columns[1] && value.endsWith("%") ? 100 : 1);
      if (Number.isNaN(bound)) return { hint: `${column.name} holds numbers, and “${value}” cannot be read as one.` };
      const asShown = row => column.text(row) && Number(column.text(row).replaceAll(",", "")) === bound;
      return by(row => asShown(row) ? 0 : String(column.cell(row)).replace("inf", "Infinity") - bound);
    }
    if (column.kind === "date") {
      if (!/^\d{4}(-\d\d){0,2}( [\d:]+)?$/.test(value)) return { hint: `${column.name} holds dates, such as ${column.labels[0]}.` };
      return by(row => { const start = column.cell(row).slice(0, value.length); return (start > value) - (start < value); });
    }
    const wanted = column.kind === "flag" ? Object.keys(TRUTH).find(truth => TRUTH[truth].includes(value)) : value;
    const known = column.kind === "flag" ? wanted : column.labels.some(label => fold(label) === wanted);
    if (!known || !["=", "<>"].includes(sign))
      return { hint: `${column.name} takes = or != with one of its values here: ${some(column.labels)}.` };
    return by(row => fold(column.cell(row)) === wanted ? 0 : 1);
  }

  // A column's name may hold a sign too, so each is tried.
  function condition(query) {
    for (const { 0: sign, index } of query.matchAll(SIGN)) {
      const column = columns.findLast(each => fold(each.name) === bare(query.slice(0, index)));
      if (column) return compared(column, SAME[sign] ?? sign, bare(query.slice(index + sign.length)));
    }
  }

  function read(query) {
    const one = condition(query), parts = query.split(AND);
    if (one?.matches) return one;
    if (parts.length > 1 && parts.some(condition)) {
      const each = parts.map(read);
      return each.find(part => part.hint) ?? { matches: row => each.every(part => part.matches(row)) };
    }
    if (one) return one;
    const plain = words(query), names = some(columns.map(column => column.name));
    if (rows.some(plain.matches)) return plain;
    if (query.match(SIGN)) return { hint: `A condition begins with one of the columns that this page holds: ${names}.` };
    return { hint: "Search for whole words, or for conditions such as width > 5, joined by “and”." };
  }

  return query => ({ matches: () => false, hint: "", ...read(fold(query)) });
}
