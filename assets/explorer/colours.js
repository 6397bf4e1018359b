// Colouring by a folder or a column. A group is { label, colour, items }.
"use strict";

const PALETTE = [
  "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7b3294", "#999933", "#882255", "#44aa99",
  "#332288", "#e6c800", "#117733", "#ee6677", "#8c510a", "#a6d854", "#b3a2f0", "#222222", "#ff00cc", "#00d5e0",
];
const RAMP = ["#440154", "#3b528b", "#21918c", "#5ec962", "#d8c400"];
const GREY = "#a8a8a8";
const PLAIN = "#5b8db8";

function itemsByValue(cells) {
  const found = new Map();
  cells.forEach((cell, item) => {
    if (!found.has(cell)) found.set(cell, []);
    found.get(cell).push(item);
  });
  found.delete("");
  return found;
}

// The commonest values get a colour each.
function groupsOfValues(byValue) {
  const commonest = [...byValue].sort((a, b) => b[1].length - a[1].length).slice(0, PALETTE.length);
  commonest.sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
  return commonest.map(([label, items], n) => ({ label, colour: PALETTE[n], items }));
}

// Many numbers or dates are cut into ranges, with equally many values in each.
function groupsOfRanges(byValue, asNumber) {
  const values = [...byValue.keys()].sort((a, b) => asNumber(a) - asNumber(b));
  const edge = (n) => Math.round((n * values.length) / RAMP.length);
  return RAMP.map((colour, n) => {
    const own = values.slice(edge(n), edge(n + 1));
    return { label: `${own[0]} to ${own.at(-1)}`, colour, items: own.flatMap((value) => byValue.get(value)) };
  });
}

const asIsoDate = (value) => (/^\d{4}-\d\d-\d\d/.test(value) ? Date.parse(value) : NaN);

const colouring = memoised((heading) => {
  const colours = everything.map(() => null);
  if (!columns.has(heading)) return { groups: [], colours };
  const byValue = itemsByValue(columns.get(heading));
  const asNumber = [Number, asIsoDate].find((read) => [...byValue.keys()].every((value) => Number.isFinite(read(value))));
  const groups = asNumber && byValue.size > PALETTE.length ? groupsOfRanges(byValue, asNumber) : groupsOfValues(byValue);
  for (const group of groups) for (const item of group.items) colours[item] = group.colour;
  const rest = everything.filter((item) => !colours[item]);
  if (rest.length) groups.push({ label: "(other or empty)", colour: GREY, items: rest });
  return { groups, colours: colours.map((colour) => colour ?? GREY) };
});

// At first, the first column that divides the items into a few groups.
const firstColouring = [...columns.keys()].find((heading) => {
  const nValues = new Set(columns.get(heading)).size;
  return nValues > 1 && nValues <= PALETTE.length && nValues < everything.length;
}) ?? "";
