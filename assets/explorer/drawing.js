// Painting the map on one canvas. Leaflet moves and zooms; its latitude is minus our row.
"use strict";

const map = L.map("map", {
  crs: L.CRS.Simple,
  zoomSnap: 0,
  zoomAnimation: false,
  wheelDebounceTime: 16,
  wheelPxPerZoomLevel: 150,
  doubleClickZoom: false,
  attributionControl: false,
  zoomControl: false,
  maxZoom: Math.log2(data.pictures ? 500 / slotSide : Math.max(300, 60 / slotSide)),
});
L.control.zoom({ position: "bottomright" }).addTo(map);
const canvas = document.querySelector("#map canvas");
const pen = canvas.getContext("2d");

// What to paint. `lit` is a Set of items, or null for all.
const scene = { colours: [], lit: null, box: null, item: null };
// What was painted last, for a click to hit: each is { x, y, width, height } with an `item` or the place it is `about`.
let painted = [];

let isDue = false;
function repaint() {
  if (isDue) return;
  isDue = true;
  requestAnimationFrame(paint);
}

function lensNow() {
  const { x: width, y: height } = map.getSize();
  const scale = 2 ** map.getZoom();
  const { lat, lng } = map.getCenter();
  const x = (column) => width / 2 + (column - lng) * scale;
  const y = (row) => height / 2 + (row + lat) * scale;
  const sees = ([row, column], margin) =>
    Math.abs(x(column) - width / 2) < width / 2 + margin && Math.abs(y(row) - height / 2) < height / 2 + margin;
  return { width, height, scale, x, y, sees };
}

const MOST_LOADED = 600;
const loaded = new Map();
// The image at `address`, or null until it has arrived.
function imageAt(address) {
  const image = loaded.get(address) ?? Object.assign(new Image(), { src: address, onload: repaint });
  loaded.delete(address); // so that the first in the Map is the least recently used
  loaded.set(address, image);
  if (loaded.size > MOST_LOADED) loaded.delete(loaded.keys().next().value);
  return image.naturalWidth && image.complete ? image : null;
}

const isLit = (item) => !scene.lit || scene.lit.has(item);

// From afar, one picture stands for a square of `span` slots: a lit one if there is any, and else the first on the sheets.
let standIns = {};
function standInsFor(span) {
  if (standIns.span !== span || standIns.lit !== scene.lit) {
    const chosen = new Map();
    const rank = (item) => data.tiles[item] + (isLit(item) ? 0 : everything.length);
    for (const item of everything) {
      const [row, column] = data.slots[item].map((n) => Math.floor(n / span));
      const square = row * 32768 + column;
      if (chosen.has(square) && rank(chosen.get(square).item) < rank(item)) continue;
      chosen.set(square, { item, at: [row, column].map((n) => (n + 0.5) * span * slotSide) });
    }
    standIns = { span, lit: scene.lit, all: [...chosen.values()] };
  }
  return standIns.all;
}

function paintPicture(item, left, top, side) {
  const whole = side > 1.5 * data.tileSide && imageAt(data.pictures[item]);
  if (whole) {
    const fit = side / Math.max(whole.width, whole.height);
    const [width, height] = [whole.width * fit, whole.height * fit];
    pen.drawImage(whole, left + (side - width) / 2, top + (side - height) / 2, width, height);
    return;
  }
  const tile = data.tiles[item];
  const sheet = imageAt(data.sheets[Math.floor(tile / data.tilesAcross ** 2)]);
  const [across, down] = [tile, Math.floor(tile / data.tilesAcross)].map((n) => (n % data.tilesAcross) * data.tileSide);
  if (sheet) pen.drawImage(sheet, across, down, data.tileSide, data.tileSide, left, top, side, side);
}

const LEAST_TILE = 24;
function paintMosaic(lens) {
  const span = 2 ** Math.max(0, Math.ceil(Math.log2(LEAST_TILE / (slotSide * lens.scale))));
  const side = span * slotSide * lens.scale;
  for (const { item, at } of standInsFor(span)) {
    if (!lens.sees(at, side)) continue;
    const [x, y] = [lens.x(at[1]), lens.y(at[0])];
    const frame = scene.colours[item] ? 2.5 : 0.5;
    pen.globalAlpha = isLit(item) ? 1 : 0.12;
    pen.fillStyle = scene.colours[item] ?? "white";
    pen.fillRect(x - side / 2, y - side / 2, side, side);
    pen.clearRect(x - side / 2 + frame, y - side / 2 + frame, side - 2 * frame, side - 2 * frame);
    paintPicture(item, x - side / 2 + frame, y - side / 2 + frame, side - 2 * frame);
    painted.push({ x, y, width: side, height: side, about: spots[item], item: span === 1 ? item : undefined });
  }
  pen.globalAlpha = 1;
}

function paintDots(lens, positions, radius, colour) {
  pen.fillStyle = colour;
  for (const [row, column] of positions) {
    if (radius < 2) {
      pen.fillRect(lens.x(column) - radius, lens.y(row) - radius, 2 * radius, 2 * radius);
    } else {
      pen.beginPath();
      pen.arc(lens.x(column), lens.y(row), radius, 0, 2 * Math.PI);
      pen.fill();
    }
  }
}

const MOST_TITLED = 120; // titles appear once so few documents are in sight
function paintDocuments(lens, seen) {
  const areFew = seen.length <= MOST_TITLED;
  const radius = Math.max(areFew ? 4.5 : 1, Math.min(6, 1.1 * slotSide * lens.scale));
  const lit = seen.filter(isLit);
  paintDots(lens, seen.filter((item) => !isLit(item)).map((item) => spots[item]), radius, "#e4e4e4");
  pen.globalAlpha = scene.lit || data.background || areFew ? 1 : 0.55;
  const emphasis = scene.lit && lit.length < 2000 ? Math.max(3.5, 1.3 * radius) : radius;
  for (const colour of new Set(lit.map((item) => scene.colours[item]))) {
    const own = lit.filter((item) => scene.colours[item] === colour);
    paintDots(lens, own.map((item) => spots[item]), emphasis, colour ?? (scene.lit ? "#d55e00" : PLAIN));
  }
  pen.globalAlpha = 1;
}

function paintText(text, x, y, size, colour) {
  pen.font = fontOf(size);
  pen.fillStyle = colour;
  pen.strokeText(text, x, y);
  pen.fillText(text, x, y);
}

function paintLabels(lens, taken) {
  for (const { text, size, width, at, about } of labelsAt(2 ** (Math.floor(3 * Math.log2(lens.scale)) / 3))) {
    const [x, y] = [lens.x(at[1]), lens.y(at[0])];
    if (!lens.sees(at, width) || (taken && !taken.claim(x, y, width, size))) continue;
    paintText(text, x, y, size, scene.lit ? "#00000066" : "#1c1c1c");
    painted.push({ x, y, width, height: size, text, about });
  }
}

function paintTitles(lens, items, taken) {
  for (const item of items) {
    const letters = [...titleOf(item)];
    const text = letters.length > 36 ? `${letters.slice(0, 35).join("")}…` : titleOf(item);
    const [x, y, width] = [lens.x(spots[item][1]), lens.y(spots[item][0]), widthAt(12)(text)];
    const inSight = Math.max(width / 2, Math.min(x, lens.width - width / 2));
    painted.push({ x, y, width: 16, height: 16, about: spots[item], item });
    if (!taken.claim(inSight, y + 15, width + 4, 12)) continue;
    paintText(text, inSight, y + 15, 12, "#005a8f");
    painted.push({ x: inSight, y: y + 15, width, height: 12, text, about: spots[item], item });
  }
}

// Titles fill the gaps between words, until there are so few that they come first.
function paintWords(lens, seen) {
  Object.assign(pen, { textAlign: "center", textBaseline: "middle", lineJoin: "round", lineWidth: 3 });
  pen.strokeStyle = scene.lit ? "transparent" : "#ffffffcc";
  const lit = seen.filter(isLit);
  const taken = lit.length <= MOST_TITLED ? new Taken() : null;
  const titlesLead = lit.length <= MOST_TITLED / 5 && lit.length < everything.length + data.earlier.length;
  if (titlesLead) paintTitles(lens, lit, taken);
  paintLabels(lens, taken);
  if (taken && !titlesLead) paintTitles(lens, lit, taken);
}

function outline(lens, [top, left, bottom, right], colour, fill = "transparent", lineWidth = 2) {
  const rectangle = [lens.x(left), lens.y(top), (right - left) * lens.scale, (bottom - top) * lens.scale];
  Object.assign(pen, { fillStyle: fill, strokeStyle: colour, lineWidth });
  pen.fillRect(...rectangle);
  pen.strokeRect(...rectangle);
}

function paintChoice(lens) {
  if (scene.box) outline(lens, scene.box.map((edge) => Math.round(edge / slotSide) * slotSide), "#1c1c1c");
  if (scene.item === null) return;
  const [row, column] = spots[scene.item];
  for (const place of data.places[scene.item].slice(1)) {
    outline(lens, boxAround(place), "#d55e00", `rgb(213 94 0 / ${0.5 * place[2]})`);
  }
  const reach = Math.max(9 / lens.scale, data.pictures ? slotSide / 2 : 0);
  const around = [row - reach, column - reach, row + reach, column + reach];
  outline(lens, around, "white", "transparent", 9);
  outline(lens, around, "#1c1c1c", "transparent", 4);
}

function paint() {
  isDue = false;
  painted = [];
  const lens = lensNow();
  canvas.width = lens.width * devicePixelRatio; // which also clears it
  canvas.height = lens.height * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  const background = data.background && imageAt(data.background);
  if (background) {
    pen.imageSmoothingEnabled = false;
    pen.drawImage(background, lens.x(0), lens.y(0), nColumns * lens.scale, nRows * lens.scale);
  }
  paintDots(lens, data.earlier.filter((position) => lens.sees(position, 4)), 1.9, "#d4d4d4");
  if (data.pictures && !data.background) {
    paintMosaic(lens);
  } else {
    const seen = everything.filter((item) => lens.sees(spots[item], 8));
    paintDocuments(lens, seen);
    paintWords(lens, seen);
  }
  paintChoice(lens);
}

map.on("move resize", repaint);
