// The model, as aggfit predict applies it, and the split of a gap, as in fit/influence.py.
// A row holds a number for each criterion, or its word's place, or null for a gap. A utility's gap is NaN.

const ROUNDING = 1e-9;
const HALVINGS = 50;

const sum = values => values.reduce((total, value) => total + value, 0);
const clip = (value, low, high) => Math.min(Math.max(value, low), high);
const isGap = Number.isNaN;

function utility({ words, utilities, ends, slopes, curve, codes }, cell) {
  if (cell === null || codes.includes(cell)) return NaN;
  if (words.length) return utilities[cell];
  if (!ends) return cell;
  const [worst, best] = ends;
  const scaled = worst === best ? 0.5 : (cell - worst) / (best - worst);
  const inside = clip(scaled, 0, 1);
  return (curve ? along(curve, inside) : inside) + (scaled - inside) * slopes[scaled < 0 ? 0 : 1];
}

function along({ knots, values }, scaled) {
  const k = knots.findIndex((knot, place) => place && (knot >= scaled || place === knots.length - 1));
  return values[k - 1] + ((values[k] - values[k - 1]) * (scaled - knots[k - 1])) / (knots[k] - knots[k - 1]);
}

class Choquet {
  // Each term has a mass, the places of its criteria, and a sign: 1 for a minimum, and −1 for a maximum.
  constructor({ terms, missing, averages, importances }) {
    Object.assign(this, { terms, missing, averages, importances });
  }

  score(row) {
    return this.sumOfTerms(this.filled(row));
  }

  split(row, baseline) {
    const [first, second] = [this.filled(row), this.filled(baseline)];
    const parts = row.map(() => 0);
    for (const { mass, places, sign } of this.terms) {
      const pairs = places.map(place => ({ place, own: sign * first[place], other: sign * second[place] }));
      for (const [place, part] of splitMinimum(pairs)) parts[place] += sign * mass * part;
    }
    const empty = row.map((value, place) => isGap(value) && isGap(baseline[place]));
    if (this.missing !== "stable" || !empty.includes(true)) return parts;

    // A stable gap only follows the rest of its row, so its part goes to the rest.
    const present = sum(this.importances.filter((_, place) => !empty[place])) / sum(this.importances);
    const kept = parts.map((part, place) => (empty[place] ? 0 : part / (present > ROUNDING ? present : 1)));
    const change = place => (empty[place] || !this.importances[place] ? 0 : first[place] - second[place]);
    const sizes = kept.map((part, place) => Math.abs(part) + ROUNDING * Math.abs(change(place)));
    const rest = (sum(parts) - sum(kept)) / (sum(sizes) || 1);
    return kept.map((part, place) => part + rest * sizes[place]);
  }

  sumOfTerms(row) {
    const extreme = ({ places, sign }) => sign * Math.min(...places.map(place => sign * row[place]));
    return sum(this.terms.map(term => term.mass * extreme(term)));
  }

  filled(row) {
    if (!row.some(isGap)) return row;
    const stable = this.missing === "stable" ? this.stableValue(row) : null;
    return row.map((value, place) => (isGap(value) ? (stable ?? this.averages[place]) : value));
  }

  // The value that the row scores when its gaps hold that value. If a range would do, its middle.
  stableValue(row) {
    const present = row.filter(value => !isGap(value));
    const total = sum(this.terms.map(term => term.mass));
    const whereExcessFallsTo = level => {
      let [low, high] = [Math.min(...present), Math.max(...present)];
      for (let step = 0; step < HALVINGS; step++) {
        const t = (low + high) / 2;
        const excess = this.sumOfTerms(row.map(value => (isGap(value) ? t : value))) / total - t;
        [low, high] = excess > level ? [t, high] : [low, t];
      }
      return (low + high) / 2;
    };
    const rounding = 1e-12 * Math.max(...present.map(Math.abs));
    return (whereExcessFallsTo(rounding) + whereExcessFallsTo(-rounding)) / 2;
  }
}

// Yields each place with its Shapley value. `_split_minima` says why this gives them.
function* splitMinimum(pairs) {
  const cells = pairs.map(({ place, own, other }) => ({ place, low: Math.min(own, other), rises: own > other }));
  cells.sort((a, b) => b.low - a.low);
  let level = Math.min(...pairs.map(({ own, other }) => Math.max(own, other)));
  let [ups, downs, chance, gain, loss] = [0, 0, 1, 0, 0];
  for (const { rises } of cells) chance *= (rises ? ++ups : ++downs) / (ups + downs);
  for (const { place, low, rises } of cells) {
    const share = chance * Math.max(level - low, 0);
    level = Math.min(level, low);
    gain += share / Math.max(ups, 1);
    loss += share / Math.max(downs, 1);
    yield [place, rises ? gain : -loss];
    chance *= (ups + downs) / (rises ? ups-- : downs--);
  }
}

class Mean {
  // The generator is t to this power, where 0 stands for ln t. A row uses the first tier that weighs a value.
  constructor({ tiers, power }) {
    Object.assign(this, { tiers, power });
  }

  score(row) {
    const weights = this.weights(row.map(value => !isGap(value)));
    const counted = row.filter((_, place) => weights[place]);
    if (this.power !== 1 && row.some(value => value < 0)) return NaN;
    const unit = this.unit(counted);
    if (unit === 0) return 0;
    const total = sum(row.map((value, place) => weights[place] && weights[place] * this.g(value / unit)));
    return unit * (this.power ? total ** (1 / this.power) : Math.exp(total));
  }

  split(row, baseline) {
    const weights = this.weights(row.map((value, place) => !isGap(value) || !isGap(baseline[place])));
    const scores = [this.score(row), this.score(baseline)];
    const lead = scores[0] - scores[1];
    const unit = this.unit(scores) || 1;
    const [first, second] = [row, baseline].map((cells, side) =>
      cells.map(value => this.g((isGap(value) ? scores[side] : value) / unit)),
    );
    let parts = weights.map((weight, i) => (weight && first[i] !== second[i] ? weight * (first[i] - second[i]) : 0));
    if (!parts.every(Number.isFinite)) {
      // A zero makes such a mean zero whatever else the row holds, so the zeros share the gap.
      parts = weights.map((weight, i) => (row[i] === 0 || baseline[i] === 0 ? weight : 0));
      return parts.map(part => (part * lead) / (sum(parts) || 1));
    }
    const stretch = Math.abs(lead) > ROUNDING * unit ? lead / sum(parts) : unit / (this.power || 1);
    return parts.map(part => part * stretch);
  }

  weights(present) {
    const tiers = this.tiers.map(tier => tier.map((weight, place) => weight * present[place]));
    const tier = tiers.find(sum);
    return tier.map(weight => weight / sum(tier));
  }

  g(value) {
    return this.power ? value ** this.power : Math.log(value);
  }

  // In units of the dominant value, no power can overflow.
  unit(values) {
    return this.power === 1 ? 1 : this.power > 0 ? Math.max(...values) : Math.min(...values);
  }
}

class Formula {
  constructor({ criteria, model, intercept, scale, classes }) {
    Object.assign(this, { criteria, intercept, scale, classes });
    this.model = model.terms ? new Choquet(model) : new Mean(model);
  }

  utilities(cells) {
    return this.criteria.map((criterion, place) => utility(criterion, cells[place]));
  }

  // A score and a prediction, with any class. Or else a fault, which says why there is none.
  predict(cells) {
    const row = this.utilities(cells);
    const gaps = this.criteria.filter((_, place) => isGap(row[place])).map(({ name }) => name);
    if (gaps.length && this.model.missing === "error") return { fault: `needs a value for ${gaps.join(", ")}` };
    if (gaps.length && gaps.length === row.length) return { fault: "has no value that the model uses" };
    const score = this.model.score(row);
    if (!Number.isFinite(score)) return { fault: "has a value that this model can't take" };
    const label = this.classes?.labels[this.classes.thresholds.filter(threshold => threshold < score).length];
    return { score, prediction: this.intercept + this.scale * score, label };
  }

  // Each criterion's part in the first row's prediction less the second's.
  split(cells, others) {
    return this.model.split(this.utilities(cells), this.utilities(others)).map(part => this.scale * part);
  }
}
