// What the page shows. An item is a number, and a position is [row, column] in cells.
// Users' text is only ever set as textContent, or drawn on the canvas.
"use strict";

const element = (id) => document.getElementById(id);
const data = JSON.parse(element("data").textContent);
const [nRows, nColumns] = data.grid;
const everything = data.names.map((_, item) => item);
const columns = new Map(data.columns);
const noun = data.pictures ? "picture" : "document";

// An item is drawn in a slot of its own, close to its position.
const slotSide = 1 / data.slotsPerCell;
const spots = data.slots.map((slot) => slot.map((n) => (n + 0.5) * slotSide));

const counted = (n) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const titleOf = (item) => data.openings?.[item] ?? data.names[item];
const cellOf = ([row, column]) => Math.floor(row) * nColumns + Math.floor(column);
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

function wordsAt(position, n) {
  const scored = (isInside(position, [0, 0, nRows, nColumns]) && data.words[cellOf(position)]) || [];
  return scored.slice(0, n).map(([word]) => data.vocabulary[word]).join(", ");
}

// A box is [top, left, bottom, right]. A place is the box of one window.
function boxAround([row, column]) {
  const [height, width] = data.window;
  const top = Math.round(row - height / 2);
  const left = Math.round(column - width / 2);
  return [top, left, top + height, left + width];
}

function isInside([row, column], [top, left, bottom, right]) {
  return top <= row && row < bottom && left <= column && column < right;
}

function itemsIn(box) {
  // A crowd spills out of its place, so an item counts both where it is drawn and where it belongs.
  const own = everything.filter((item) => isInside(spots[item], box) || isInside(data.places[item][0], box));
  if (own.length) return own;
  // Nothing lies mainly here, but a part of something may.
  return everything.filter((item) => data.places[item].slice(1).some((place) => isInside(place, box)));
}

function memoised(compute) {
  const known = new Map();
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key);
  };
}
