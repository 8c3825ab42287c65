// "Why this one and not that one": two rows to pick and to change, and their gap by criterion.
// Users' text enters the page only as text nodes.

const MOST_OPTIONS = 200;
const page = JSON.parse(document.getElementById("rows").textContent);
const formula = new Formula(page);
const section = document.getElementById("compare");
const all = selector => [...section.querySelectorAll(selector)];
const one = selector => section.querySelector(selector);

const folded = text => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
const labels = page.names.map((name, row) => name + page.details[row]);
const searched = labels.map(folded);
const plain = new Intl.NumberFormat("en", { maximumSignificantDigits: 6 }).format;
const digits = { minimumFractionDigits: page.decimals, maximumFractionDigits: page.decimals };
const fixed = (value, signDisplay = "negative") =>
  value.toLocaleString("en", { ...digits, signDisplay }).replace("-", "−");
const inSteps = value => Math.round(value * 10 ** page.decimals);
const fromSteps = steps => steps / 10 ** page.decimals;
const withoutNoise = value => (Math.abs(value) < fromSteps(ROUNDING) ? 0 : value);

class Side {
  constructor(index) {
    this.search = all("input[type=search]")[index];
    this.list = all(".picker select")[index];
    this.reset = all(".picker button")[index];
    this.fields = all("tbody tr").map(line => line.querySelectorAll("input, select")[index]);
    this.search.oninput = () => this.find();
    this.list.onchange = () => this.take(Number(this.list.value));
    this.reset.onclick = () => this.take(this.row);
    this.offer(page.names.keys(), page.start[index]);
    this.fill(page.start[index]);
  }

  get cells() {
    return this.fields.map(field => (field.value === "" ? null : Number(field.value)));
  }

  get isChanged() {
    return this.cells.some((cell, place) => cell !== page.rows[this.row][place]);
  }

  get name() {
    return page.names[this.row] + (this.isChanged ? " (changed)" : "");
  }

  predict() {
    const typo = page.criteria.find((_, place) => this.fields[place].validity.badInput);
    return typo ? { fault: `needs a number for ${typo.name}` } : formula.predict(this.cells);
  }

  // Labels that hold the very text come first, and of those the shortest names: "row 12" before "row 120".
  find() {
    const text = folded(this.search.value.trim());
    if (!text) return this.offer(searched.keys(), this.row);
    const words = text.split(/\s+/);
    const distance = row => (searched[row].includes(text) ? page.names[row].length : Number.MAX_SAFE_INTEGER);
    const found = [...searched.keys()].filter(row => words.every(word => searched[row].includes(word)));
    found.sort((a, b) => distance(a) - distance(b));
    this.offer(found, found[0]);
    if (found.length && found[0] !== this.row) this.take(found[0]);
  }

  offer(rows, chosen) {
    const found = [...rows];
    const shown = new Set(found.length ? [...found.slice(0, MOST_OPTIONS), chosen] : []);
    this.list.replaceChildren(...[...shown].map(row => new Option(labels[row], row, false, row === chosen)));
    if (shown.size && shown.size === found.length) return;
    const rest = found.length ? `${plain(found.length - shown.size)} more: type to find them` : "No such name";
    this.list.add(Object.assign(new Option(rest, "", false, !found.length), { disabled: true }));
  }

  fill(row) {
    this.row = row;
    this.fields.forEach((field, place) => (field.value = page.rows[row][place] ?? ""));
  }

  take(row) {
    this.fill(row);
    show();
  }
}

// Whole steps that add up to the total as it is shown. A part of nothing stays nothing.
function apportioned(parts, total) {
  const exact = parts.map(part => part * 10 ** page.decimals);
  const steps = exact.map(Math.round);
  const places = [...parts.keys()].filter(place => parts[place]);
  for (let left = total - sum(steps), turn = 0; left && turn < places.length; turn++) {
    const sign = Math.sign(left);
    const [owed] = places.sort((a, b) => sign * (exact[b] - steps[b] - (exact[a] - steps[a])));
    steps[owed] += sign;
    left -= sign;
  }
  return steps;
}

function valueNotes({ name, range, ends, slopes, codes }, cell) {
  if (codes.includes(cell)) return [`${name} ${plain(cell)} is read as an empty cell.`];
  if (cell === null || !range || cell === clip(cell, ...range)) return [];
  const counted = ends && !slopes.some(Boolean) ? clip(cell, Math.min(...ends), Math.max(...ends)) : cell;
  const fate = counted === cell ? "so this prediction is a guess" : `and counts as ${plain(counted)}`;
  return [`${name} ${plain(cell)} is past the range that was learned from, ${range.map(plain).join(" to ")}, ${fate}.`];
}

function partNote(cells, part) {
  if (cells.includes(null)) {
    return cells[0] === cells[1] ? "" : `An empty cell counts as ${page.gap}.`;
  }
  return cells[0] !== cells[1] && part === 0 ? "Between these two, the model gives this difference nothing." : "";
}

// `steps` are the parts as they are shown.
function verdict(results, steps) {
  const lead = sum(steps) * Math.sign(page.scale);
  const [ahead, behind] = lead < 0 ? [1, 0] : [0, 1];
  const gains = steps.map(step => step * Math.sign(page.scale) * (lead < 0 ? -1 : 1));
  const order = [...gains.keys()].sort((a, b) => gains[b] - gains[a]);
  const reason = (place, side) => {
    const { name, words } = page.criteria[place];
    const text = cell => (cell === null ? "empty" : (words[cell] ?? plain(cell)));
    const [own, other] = [side, 1 - side].map(each => text(sides[each].cells[place]));
    const total = sum(gains.filter(gain => gain * gains[place] > 0));
    const amount = steps => fixed(fromSteps(Math.abs(steps)));
    const most = total === gains[place] ? "" : ` in all. Of that, ${amount(gains[place])} comes`;
    return `${amount(total)}${most} from ${name} (${own} against ${other})`;
  };
  const gap = fromSteps(Math.abs(lead));
  const said = [lead ? `The model puts ${sides[ahead].name} ahead, by ${fixed(gap)} ${page.unit}.` : "The model puts them level."];
  if (gains[order[0]] > 0) said.push(`${lead ? "It" : sides[ahead].name} gains ${reason(order[0], ahead)}.`);
  if (gains[order.at(-1)] < 0) said.push(`${sides[behind].name} wins back ${reason(order.at(-1), behind)}.`);
  if (page.classes) {
    const [own, other] = [ahead, behind].map(side => results[side].label);
    said.push(own === other ? `Both are predicted ${own}.` : `So one is predicted ${own}, and the other ${other}.`);
  }
  if (lead && gap < page.miss) said.push(`A prediction is typically off by ${fixed(page.miss)}, so this is too close to call.`);
  if (lead && page.sharpness !== null) {
    const logit = 1 / (1 + Math.exp(-page.sharpness * Math.abs(results[0].score - results[1].score)));
    const chance = (1 - page.atRandom) * logit + page.atRandom / 2;
    const share = chance > 0.99 ? "over 99" : Math.round(100 * chance);
    said.push(`Offered only these two, the model expects ${share}% to choose ${sides[ahead].name}.`);
  }
  if (all(".warning").some(note => note.textContent)) said.push("But see the warning below.");
  return said.join(" ");
}

// The element keeps the exact number beside the rounded one.
function put(element, value, text) {
  element.value = value ?? "";
  element.textContent = value === undefined ? "–" : text();
}

function show() {
  const results = sides.map(side => side.predict());
  const cells = sides.map(side => side.cells);
  const faults = results.flatMap(({ fault }, index) => (fault ? [`${sides[index].name} ${fault}.`] : []));
  const parts = faults.length ? [] : formula.split(...cells).map(withoutNoise);
  const steps = apportioned(parts, inSteps(results[0].prediction) - inSteps(results[1].prediction));
  const longest = Math.max(1, ...steps.map(Math.abs));

  sides.forEach((side, index) => {
    const { prediction, label } = results[index];
    side.reset.hidden = !side.isChanged;
    all("thead .name")[index].textContent = side.name;
    put(all(".prediction")[index], prediction, () => fixed(fromSteps(inSteps(prediction))));
    if (page.classes) put(all(".class")[index], label, () => label);
    if (page.actual) all(".actual")[index].textContent = (!side.isChanged && page.actual[side.row]) || "–";
  });
  all("tbody tr").forEach((line, place) => {
    const pair = cells.map(row => row[place]);
    const step = steps[place] ?? 0;
    put(line.querySelector("data"), parts[place], () => (step ? fixed(fromSteps(step), "always") : "0"));
    const bar = line.querySelector(".bar");
    const width = (50 * Math.abs(step)) / longest;
    bar.style.cssText = `width: ${width}%; margin-left: ${step < 0 ? 50 - width : 50}%`;
    bar.classList.toggle("second", step * page.scale < 0);
    line.querySelector(".warning").textContent = [...new Set(pair)]
      .flatMap(cell => valueNotes(page.criteria[place], cell))
      .join(" ");
    line.querySelector(".remark").textContent = faults.length ? "" : partNote(pair, parts[place]);
  });
  put(one(".gap"), faults.length ? undefined : sum(parts), () => fixed(fromSteps(sum(steps)), "exceptZero"));
  one(".verdict").textContent = faults.length ? faults.join(" ") : verdict(results, steps);
}

const sides = [new Side(0), new Side(1)];
one("tbody").oninput = show;
one(".live").hidden = false;
show();
