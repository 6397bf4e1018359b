// Whole texts, and the search. The texts lie in files beside the page, so that it need not wait for them.
// Those are scripts, because a page that is opened from a disk may load nothing else.
"use strict";

const texts = [];

function receiveTexts(first, some) {
  some.forEach((text, n) => (texts[first + n] = text));
}

const loadTexts = memoised((file) => new Promise((resolve, reject) => {
  const script = document.createElement("script");
  script.src = data.textFiles[file];
  script.onload = resolve;
  script.onerror = () => reject(new Error(`${data.textFiles[file]} is missing. Keep the page with its folder.`));
  document.head.append(script);
}));

const loadTextsOf = (items) => data.textFiles.length
  ? Promise.all([...new Set(items.map((item) => Math.floor(item / data.textsPerFile)))].map(loadTexts))
  : Promise.resolve();

const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
const LETTER = `(?:(?!${UNSPACED.source})[\\p{L}\\p{N}])`;

// A term matches at the start of a word, or anywhere in a name that has no text. In quotes, it must end a word too.
function termsOf(query) {
  return [...query.normalize().matchAll(/["“]([^"”]+)["”]|\S+/g)].map(([whole, quoted]) => {
    const term = quoted ?? whole;
    const literal = term.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replace(/\s+/g, "\\s+").replace(/['’]/g, "['’]");
    const start = `(?<!${LETTER}${literal})`; // looking back only after a match is many times quicker
    const edges = UNSPACED.test(term) || !/^[\p{L}\p{N}]/u.test(term) ? "" : start + (quoted ? `(?!${LETTER})` : "");
    return { inName: new RegExp(literal, "iu"), inText: new RegExp(literal + edges, "iu") };
  });
}

function matching(query, items) {
  const terms = termsOf(query);
  const cells = [...columns.values()];
  const holds = (item, { inName, inText }) =>
    (data.textFiles.length ? inText : inName).test(data.names[item].normalize()) ||
    inText.test(texts[item] ?? "") ||
    cells.some((column) => inText.test(column[item]));
  return items.filter((item) => terms.every((term) => holds(item, term)));
}

// A text as strings and <mark> elements.
function marked(text, query) {
  const terms = termsOf(query);
  if (!terms.length) return [text];
  const pieces = text.split(new RegExp(`(${terms.map((term) => term.inText.source).join("|")})`, "iu"));
  return pieces.map((piece, n) => (n % 2 ? Object.assign(document.createElement("mark"), { textContent: piece }) : piece));
}
