"use strict";

for (const button of document.querySelectorAll(".copy")) {
  let reset;
  button.addEventListener("click", async () => {
    const code = button.previousElementSibling;
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected"; // a page served over plain HTTP has no clipboard
    }
    clearTimeout(reset);
    reset = setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}

// A line must not break within a flag, or between a number and its unit or its client.
for (const element of document.querySelectorAll("code, .lead, .caveats p, .tested dd:not(:has(*)), .names .op b")) {
  const parts = element.textContent.split(/(--[a-z-]{1,20}|\d [mµn]?s\b|client \d\d?\b)/);
  element.replaceChildren(...parts.map((part, i) => (i % 2 ? Object.assign(document.createElement("span"), { className: "unbroken", textContent: part }) : part)));
}

const collator = new Intl.Collator("en", { numeric: true });

for (const button of document.querySelectorAll(".sort")) {
  button.addEventListener("click", () => {
    const header = button.closest("th");
    const body = header.closest("table").tBodies[0];
    const sign = header.ariaSort === "ascending" ? -1 : 1;
    for (const other of header.parentElement.cells) other.ariaSort = null;
    header.ariaSort = sign > 0 ? "ascending" : "descending";
    const keyOf = (cell) => cell.dataset.sort ?? cell.textContent.replaceAll(",", "");
    const rows = [...body.rows].map((row) => ({ row, key: keyOf(row.cells[header.cellIndex]) }));
    rows.sort((a, b) => sign * collator.compare(a.key, b.key));
    for (const { row } of rows) body.append(row);
  });
}

for (const link of document.querySelectorAll(".groups a")) {
  link.addEventListener("click", () => (document.querySelector(link.hash).open = true));
}
