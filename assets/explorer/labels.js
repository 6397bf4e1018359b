// Words on the map. They are arranged once for each scale, so that they stay put while it is dragged.
// A label is { text, size, at, width }; `at` is a position, and the others are in pixels.
"use strict";

const fontOf = (size) => `${size >= 17 ? 600 : 400} ${size}px system-ui, sans-serif`;
const ruler = document.createElement("canvas").getContext("2d");
const widthAt = memoised((size) => memoised((text) => {
  ruler.font = fontOf(size);
  return ruler.measureText(text).width;
}));

// Which parts of a plane are taken, in squares of four pixels.
class Taken {
  squares = new Set();

  claim(x, y, width, height) {
    const wanted = [];
    for (let down = Math.floor((y - height / 2) / 4); down <= (y + height / 2) / 4; down++) {
      for (let across = Math.floor((x - width / 2) / 4); across <= (x + width / 2) / 4; across++) {
        const square = down * 32768 + across;
        if (this.squares.has(square)) return false;
        wanted.push(square);
      }
    }
    for (const square of wanted) this.squares.add(square);
    return true;
  }
}

// A window reaches into the empty cells beside its item. So a map's words stand only where items lie, in their midst.
function middlesOfCells() {
  if (!data.wordsStandAtItems) return data.words.map((_, cell) => [Math.floor(cell / nColumns) + 0.5, (cell % nColumns) + 0.5]);
  const held = data.words.map(() => []);
  for (const position of [...spots, ...data.earlier]) held[cellOf(position)].push(position);
  return held.map((own) => own.length && [0, 1].map((axis) => own.reduce((sum, at) => sum + at[axis], 0) / own.length));
}

// For each word, the cells that it names, the best first.
const mentions = data.vocabulary.map(() => []);
middlesOfCells().forEach((at, cell) => {
  for (const [word, weight] of at ? data.words[cell] : []) mentions[word].push({ at, weight });
});
for (const cells of mentions) cells.sort((a, b) => b.weight - a.weight);

// One word's mentions within `reach` of each other become one, at their centre of weight.
function gathered(text, cells, reach) {
  const found = [];
  for (const { at, weight } of cells) {
    const near = found.find((other) => distance(other.best, at) <= reach);
    if (near) {
      near.weight += weight;
      near.at = near.at.map((value, axis) => value + ((at[axis] - value) * weight) / near.weight);
    } else {
      found.push({ text, best: at, at, weight });
    }
  }
  return found;
}

const NUDGES = [[0, 0], [0, -1], [0, 1], [-2, 0], [2, 0], [0, -2], [0, 2]]; // in heights of the word
const MOST_LABELS = 6000;

// The heaviest words choose first. `scale` is in pixels for a cell.
const labelsAt = memoised((scale) => {
  const reach = Math.max(130 / scale, 1.5);
  const words = mentions.flatMap((cells, word) => gathered(data.vocabulary[word], cells, reach));
  words.sort((a, b) => b.weight - a.weight);
  const largest = Math.min(28, 10 + (scale * Math.max(nRows, nColumns)) / 45);
  const taken = new Taken();
  return words.slice(0, MOST_LABELS).flatMap(({ text, at, best, weight }) => {
    const size = Math.round(11 + (largest - 11) * (weight / words[0].weight) ** 0.6);
    const width = widthAt(size)(text);
    for (const [across, down] of NUDGES) {
      const x = Math.max(width / 2, Math.min(at[1] * scale + across * size, nColumns * scale - width / 2));
      const y = Math.max(size / 2, Math.min(at[0] * scale + down * size, nRows * scale - size / 2));
      if (taken.claim(x, y, width + 12, size + 8)) return [{ text, size, width, at: [y / scale, x / scale], about: best }];
    }
    return [];
  });
});
