for (const head of document.querySelectorAll("table:not(.browsed) th")) head.onclick = () => {
  const body = head.closest("table").tBodies[0];
  const sign = head.ariaSort === "ascending" ? -1 : 1;
  for (const other of head.parentNode.cells) other.ariaSort = null;
  head.ariaSort = sign > 0 ? "ascending" : "descending";
  const text = row => row.cells[head.cellIndex].textContent;
  const number = row => parseFloat(text(row).replaceAll(",", ""));
  body.append(...[...body.rows].sort((a, b) =>
    !text(a) - !text(b) || sign * (number(a) - number(b) || text(a).localeCompare(text(b)))));
};

for (const button of document.querySelectorAll(".command button")) button.onclick = () => {
  const code = button.previousElementSibling;
  // Where the clipboard is refused, the selection is still there to copy by hand.
  getSelection().selectAllChildren(code);
  navigator.clipboard?.writeText(code.textContent).then(() => button.textContent = "Copied", () => {});
};
