// A view, to and from the part of the address after "#". Whatever does not make sense there is ignored.
"use strict";

const FIRST_VIEW = {
  query: "",
  colour: firstColouring, // a column's heading
  group: null, // the number of one of its groups
  place: null, // a position
  box: null,
  item: null,
  camera: null, // [row, column, cells across the shorter side], which suits a screen of any size; null for the whole map
};

function addressOf(view) {
  const written = (value) => (Array.isArray(value) ? value.map((n) => +n.toFixed(3)).join("_") : value);
  const changed = Object.entries(view).filter(([key, value]) => value !== FIRST_VIEW[key]);
  return `#${new URLSearchParams(changed.map(([key, value]) => [key, written(value)]))}`;
}

function viewIn(address) {
  const given = new URLSearchParams(address.slice(1));
  const numbers = (key, length) => {
    const values = given.get(key)?.split("_").map(parseFloat);
    return values?.length === length && values.every((n) => Math.abs(n) < 1e6) ? values : null;
  };
  const indexInto = (key, list) => {
    const index = numbers(key, 1)?.[0];
    return index in list ? index : null;
  };
  const colour = given.get("colour") === "" || columns.has(given.get("colour")) ? given.get("colour") : firstColouring;
  const camera = numbers("camera", 3);
  return {
    query: given.get("query") ?? "",
    colour,
    group: indexInto("group", colouring(colour).groups),
    place: numbers("place", 2),
    box: numbers("box", 4),
    item: indexInto("item", everything),
    camera: camera?.[2] > 0 ? camera : null,
  };
}
