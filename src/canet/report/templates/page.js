// Numbers inside a text sort as numbers, so that width=4 comes before width=16.
function naturally(one, other) {
  const parts = text => String(text).replace(/^★ /, "").replace(/(?<=^[-+]?[\d,]+),(?=\d{3})/g, "")
    .split(/((?:(?<!\w)[-+])?\d+\.?\d*(?:e[-+]?\d+)?)/);
  const [a, b] = [parts(one), parts(other)];
  for (let at = 0; at < Math.min(a.length, b.length); at++) {
    const order = at % 2 ? a[at] - b[at] : a[at].localeCompare(b[at]);
    if (order) return order;
  }
  return a.length - b.length;
}

function sortBy(head, sign) {
  const body = head.closest("table").tBodies[0], text = row => row.cells[head.cellIndex].textContent;
  for (const other of head.parentNode.cells) other.ariaSort = null;
  head.ariaSort = sign > 0 ? "ascending" : "descending";
  body.append(...[...body.rows].sort((a, b) => !text(a) - !text(b) || sign * naturally(text(a), text(b))));
}

addEventListener("click", ({ target }) => {
  const head = target.closest("table:not(.browsed) th"), button = target.closest(".command button");
  if (head) {
    sortBy(head, head.ariaSort === "ascending" ? -1 : 1);
    head.dispatchEvent(new Event("sorted", { bubbles: true }));
  }
  if (button) {
    const code = button.previousElementSibling;
    // Where the clipboard is refused, the selection is still there to copy by hand.
    getSelection().selectAllChildren(code);
    navigator.clipboard?.writeText(code.textContent).then(() => button.textContent = "Copied", () => {});
  }
});
