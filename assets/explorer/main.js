// Every action writes a new view into the address, and `show` makes the page agree with the address.
"use strict";

let view = FIRST_VIEW;
let listKey = null;
let scrollOfList = 0;

function go(changes, how = "pushState") {
  const next = { ...view, ...changes };
  // While a search lasts, the history remembers the view that it interrupted.
  const beforeSearch = next.query ? (view.query ? history.state : addressOf(view)) : null;
  recordCamera();
  if (addressOf(next) !== addressOf(view)) history[how](beforeSearch, "", addressOf(next));
  show();
}

function search(query) {
  const before = history.state;
  if (query.trim()) {
    go({ query, place: null, box: null, group: null, item: null, camera: null }, view.query ? "replaceState" : "pushState");
  } else if (view.query && before) {
    go({ ...viewIn(before), colour: view.colour });
  } else {
    go({ query: "" });
  }
}

let isAiming = false;
function aim(camera) {
  const { x: width, y: height } = map.getSize();
  const [row, column, cells] = camera ?? [nRows / 2, nColumns / 2];
  const whole = Math.min(width / nColumns, height / nRows);
  const scale = camera ? Math.min(width, height) / cells : whole;
  map.options.minZoom = Math.log2(Math.max(1, whole / 2));
  isAiming = true;
  map.setView([-row, column], Math.log2(Math.max(1, scale)), { animate: false });
  isAiming = false;
}

function cameraNow() {
  const { width, height, scale } = lensNow();
  return [-map.getCenter().lat, map.getCenter().lng, Math.min(width, height) / scale];
}

function chosenItems() {
  if (view.place) {
    const away = (item) => distance(spots[item], view.place);
    return itemsIn(scene.box).sort((a, b) => away(a) - away(b));
  }
  if (view.box) return itemsIn(view.box);
  return colouring(view.colour).groups[view.group]?.items ?? everything;
}

const FIRST_HINT =
  "Choose a place to list what lies there. Drag to move, and scroll or pinch to zoom." +
  (matchMedia("(hover: hover)").matches ? " Shift and drag chooses a larger area." : "") +
  (data.earlier.length ? " The grey dots are the items that the map was made from." : "");

async function showSelection() {
  const { query, place, box, group, colour } = view;
  const key = JSON.stringify([query, place, box, group, colour]);
  if (key === listKey) return;
  listKey = key;
  const label = colouring(colour).groups[group]?.label;
  showLegend(colouring(colour).groups, group);
  if (query) {
    element("status").textContent = "Searching…";
    await loadTextsOf(everything);
    if (key !== listKey) return;
  }
  const inGroup = colouring(colour).groups[group]?.items;
  const lit = query ? matching(query, inGroup ?? everything) : inGroup ?? null;
  scene.lit = lit && new Set(lit);
  const items = chosenItems().filter(isLit);
  const where = place || box ? " here" : label ? ` in ${label}` : "";
  const isAll = !(where || query);
  showList(items, counted(items.length) + where + (query ? ` with ${query}` : ""), isAll ? FIRST_HINT : place ? wordsAt(place, 8) : "");
  element("clear").hidden = isAll;
  scrollOfList = 0;
  repaint();
}

function showOpenItem(before) {
  const hadFocus = element("panel").contains(document.activeElement);
  if (before === null) scrollOfList = element("panel").scrollTop;
  element("item").hidden = view.item === null;
  element("panel").scrollTop = view.item === null ? scrollOfList : 0;
  if (view.item !== null) {
    showItem(view.item, view.query).catch(complain);
    if (hadFocus) element("name").focus({ preventScroll: true });
  } else if (hadFocus) {
    const card = document.querySelector(`#items [data-item="${before}"]`) ?? document.querySelector("#items button");
    card?.focus({ preventScroll: true });
  }
}

function complain(error) {
  listKey = null;
  element("status").textContent = element("text").textContent = error.message;
}

function show() {
  const before = view;
  view = viewIn(location.hash);
  element("enlarged").close();
  if (element("search").value.trim() !== view.query.trim()) element("search").value = view.query;
  element("colour").value = view.colour;
  Object.assign(scene, { colours: colouring(view.colour).colours, item: view.item });
  scene.box = view.place ? boxAround(view.place) : view.box;
  if (before === FIRST_VIEW || String(view.camera) !== String(before.camera)) aim(view.camera);
  showSelection().catch(complain);
  if (view.item !== before.item || view.colour !== before.colour) showOpenItem(before.item);
  bringIntoSight(view.item !== before.item ? spots[view.item] : String(view.place) !== String(before.place) && view.place, before);
  repaint();
}

// A newly chosen item or place may lie off the screen.
function bringIntoSight(position, before) {
  const isRestored = String(view.camera) !== String(before.camera);
  if (position && !isRestored && !lensNow().sees(position, 0)) map.panTo([-position[0], position[1]], { animate: false });
}

function choose(point) {
  const hit = painted.findLast(({ x, y, width, height }) => Math.abs(point.x - x) <= width / 2 && Math.abs(point.y - y) <= height / 2);
  const { lat, lng } = map.containerPointToLatLng(point);
  go({ place: hit?.about ?? [-lat, lng], box: null, group: null, item: hit?.item ?? null });
}

function debounced(action, milliseconds) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}

function clearChoice() {
  if (view.query && !(view.place || view.box || view.group !== null)) search("");
  else go({ place: null, box: null, group: null, item: null });
}

function recordCamera() {
  if (addressOf(view) !== addressOf(viewIn(location.hash))) history.replaceState(history.state, "", addressOf(view));
}

// Browsers limit how often the address may change, so it follows the camera once that has come to rest.
const recordCameraSoon = debounced(recordCamera, 100);

map.on("click", (event) => choose(event.containerPoint));
map.on("boxzoomend", ({ boxZoomBounds: area }) => {
  go({ box: [-area.getNorth(), area.getWest(), -area.getSouth(), area.getEast()], place: null, group: null, item: null });
});
map.on("moveend", () => {
  if (isAiming) return;
  view = { ...view, camera: cameraNow().map((n) => +n.toFixed(3)) };
  recordCameraSoon();
});
new ResizeObserver(() => {
  isAiming = true;
  map.invalidateSize({ animate: false });
  aim(view.camera);
}).observe(element("map"));

element("map").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target === element("map")) choose(map.getSize().divideBy(2));
});
document.addEventListener("pointerdown", () => document.body.classList.remove("keyboard"));
document.addEventListener("keydown", (event) => {
  document.body.classList.add("keyboard");
  if (event.target === element("search") || element("enlarged").open) return;
  if (event.key === "Escape") view.item === null ? clearChoice() : go({ item: null });
  if (event.key === "/") {
    event.preventDefault();
    element("search").select();
  }
}, true);

element("search").oninput = debounced(() => search(element("search").value), 120);
element("colour").onchange = () => go({ colour: element("colour").value, group: null });
element("whole").onclick = () => go({ camera: null });
element("close").onclick = () => go({ item: null });
element("clear").onclick = clearChoice;
element("save").onclick = () => saveList().catch(complain);
window.onpopstate = show;

document.body.classList.toggle("pictures", Boolean(data.pictures));
element("search").placeholder = data.textFiles.length ? "Search for words or names" : "Search for names";
element("colouring").hidden = !columns.size;
element("colour").append(new Option("none", ""), ...[...columns.keys()].map((heading) => new Option(heading, heading)));
show();
