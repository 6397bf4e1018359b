// The list of chosen items, and the one that is open. `go` changes the view.
"use strict";

function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function cardOf(item) {
  const name = make("small", { textContent: data.names[item] });
  const content = data.pictures
    ? [make("img", { loading: "lazy", alt: "", src: data.pictures[item] }), name]
    : [make("bdi", { textContent: titleOf(item) }), ...(data.openings ? [name] : [])];
  const card = make("button", { title: data.names[item], onclick: () => go({ item }) }, ...content);
  card.dataset.item = item;
  if (scene.colours[item]) card.style.setProperty("--colour", scene.colours[item]);
  return card;
}

// A long list grows as its end comes into sight.
const AT_ONCE = 1000;
let listed = [];

function listMore() {
  const shown = element("items").childElementCount;
  element("items").append(...listed.slice(shown, shown + AT_ONCE).map(cardOf));
  element("more").hidden = shown + AT_ONCE >= listed.length;
}

function showList(items, heading, hint) {
  listed = items;
  element("status").textContent = heading;
  element("hint").textContent = hint;
  element("save").disabled = !items.length;
  element("items").replaceChildren();
  listMore();
  element("panel").scrollTop = 0;
}

function showLegend(groups, chosen) {
  const hadFocus = [...element("legend").children].indexOf(document.activeElement);
  element("legend").replaceChildren(...groups.map(({ label, colour, items }, group) => {
    const onclick = () => go({ group: group === chosen ? null : group, place: null, box: null, item: null });
    const button = make("button", { textContent: label, title: counted(items.length), onclick });
    button.setAttribute("aria-pressed", group === chosen);
    button.style.setProperty("--colour", colour);
    return button;
  }));
  element("legend").children[hadFocus]?.focus();
}

function placeButton([row, column, share], at) {
  const where = `row ${Math.floor(row)}, column ${Math.floor(column)}`;
  const amount = make("small", { textContent: `${Math.round(100 * share)}% of its words, at ${where}` });
  const onclick = () => go({ place: at, box: null, item: null, group: null, query: "" });
  return make("button", { onclick }, wordsAt([row, column], 5) || counted(itemsIn(boxAround(at)).length), amount);
}

const MOST_PLACES = 6;
async function showItem(item, query) {
  element("name").textContent = data.names[item];
  element("picture").hidden = !data.pictures;
  if (data.pictures) for (const image of document.querySelectorAll("#picture img, #enlarged img")) image.src = data.pictures[item];
  element("cells").replaceChildren(...[...columns].flatMap(([heading, cells]) =>
    [make("dt", { textContent: heading }), make("dd", { textContent: cells[item], dir: "auto" })]));
  const places = data.places[item].slice(0, MOST_PLACES);
  element("places").replaceChildren(...places.map((place, n) => placeButton(place, n ? place.slice(0, 2) : spots[item])));
  element("similar-heading").hidden = !data.similar[item].length;
  element("similar").replaceChildren(...data.similar[item].map(cardOf));
  element("text").hidden = !data.textFiles.length;
  element("text").replaceChildren();
  await loadTextsOf([item]);
  if (scene.item !== item) return;
  element("text").replaceChildren(...marked(texts[item] ?? "", query));
  element("text").scrollTop = 0;
}

// Unless it is a plain number, a cell that starts like a formula gets an apostrophe, so a spreadsheet keeps it as text.
function csvCell(value) {
  const isFormula = /^\s*[=+\-@]/.test(value) && !/^[+-]?[\d.]+$/.test(value);
  return `"${isFormula ? "'" : ""}${String(value).replaceAll('"', '""')}"`;
}

async function saveList() {
  const items = listed;
  await loadTextsOf(items);
  const rowOf = (name, position, cells, text) => [name, ...position, ...cells, ...(data.textFiles.length ? [text] : [])];
  const rows = items.map((item) =>
    rowOf(data.names[item], data.places[item][0].slice(0, 2), data.columns.map(([, cells]) => cells[item]), texts[item]));
  const ours = ["name", "row", "column", "text"];
  const headings = [...columns.keys()].map((heading) => (ours.includes(heading) ? `${heading} in the table` : heading));
  const lines = [rowOf("name", ["row", "column"], headings, "text"), ...rows].map((row) => `${row.map(csvCell)}\r\n`);
  const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" })); // the mark tells Excel of UTF-8
  make("a", { href, download: "selection.csv" }).click();
}

// In a list, the arrow keys go from one entry to the next.
function stepThrough(event) {
  const step = { ArrowDown: "next", ArrowRight: "next", ArrowUp: "previous", ArrowLeft: "previous" }[event.key];
  const target = step && !event.altKey && event.target.closest(".list > button")?.[`${step}ElementSibling`];
  if (!target) return;
  event.preventDefault();
  target.focus();
}

element("more").onclick = listMore;
element("picture").onclick = () => element("enlarged").showModal();
element("panel").onkeydown = stepThrough;
new IntersectionObserver(([entry]) => entry.isIntersecting && listMore(), { root: element("panel"), rootMargin: "600px" })
  .observe(element("more"));
