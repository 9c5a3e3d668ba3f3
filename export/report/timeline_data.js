// What each rank does when: exactly where the page holds that, and from the coarse overview elsewhere.

const TRANSFER = 1;
const WAITING = 2;
const DOINGS = 3;
const doingNames = ['compute', 'transfer', 'waiting'];

function decode(text, Type) {
  const raw = atob(text);
  const bytes = new Uint8Array(raw.length);
  for (let i = 0; i < raw.length; ++i) bytes[i] = raw.charCodeAt(i);
  return new Type(bytes.buffer);
}

const decodeColumns = (columns, types) =>
  Object.fromEntries(Object.entries(types).map(([name, Type]) => [name, decode(columns[name], Type)]));

// The first index from `low` for which `isPast` holds.
function search(low, high, isPast) {
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isPast(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

class TimelineData {
  constructor(timeline) {
    const span = {begin: Float64Array, end: Float64Array};
    this.end = timeline.end || 1e-9;
    this.places = timeline.places;
    this.states = decodeColumns(
        timeline.states, {...span, rank: Int32Array, place: Int32Array, doing: Uint8Array, in_call: Uint8Array});
    this.arrows = decodeColumns(
        timeline.arrows,
        {...span, source: Int32Array, destination: Int32Array, bytes: Float32Array, of_collective: Uint8Array});
    this.path = {...decodeColumns(timeline.path, {...span, rank: Int32Array}), whole: timeline.path.whole};
    this.overview = decode(timeline.overview, Uint8Array);
    this.ranksPerRow = timeline.ranks_per_row;
    this.bins = timeline.bins;
    this.binSeconds = timeline.bin_seconds;
    this.exactRanks = new Set(decode(timeline.exact_ranks, Int32Array));
    this.allExact = this.overview.length === 0;
    this.exactBegin = timeline.exact_begin;
    this.exactEnd = timeline.exact_end;
  }

  isExact(rank, time) {
    return this.allExact || (this.exactRanks.has(rank) && time >= this.exactBegin && time <= this.exactEnd);
  }

  // Calls `visit(index)` for the rank's exact states that touch the time from `begin` to `end`.
  forEachState(rank, begin, end, visit) {
    const {states} = this;
    let i = search(0, states.rank.length, (at) => states.rank[at] > rank || (states.rank[at] === rank && states.end[at] > begin));
    for (; states.rank[i] === rank && states.begin[i] <= end; ++i) visit(i);
  }

  // For each of `columns` equal stretches of time, the mean share of each doing on ranks `first` to `last` - 1.
  shares(first, last, begin, end, columns) {
    const shares = new Float32Array(columns * DOINGS);
    const perSecond = columns / (end - begin);
    const add = (doing, from, to, weight) => {
      from = Math.max(0, (from - begin) * perSecond);
      to = Math.min(columns, (to - begin) * perSecond);
      for (let column = Math.floor(from); column < to; ++column)
        shares[column * DOINGS + doing] += weight * (Math.min(to, column + 1) - Math.max(from, column));
    };
    const addExact = (rank, from, to) => this.forEachState(rank, from, to, (i) =>
      add(this.states.doing[i], Math.max(from, this.states.begin[i]), Math.min(to, this.states.end[i]), 1 / (last - first)));
    const addCoarse = (from, to) => {
      const [left, right] = [from, to].map((time) => clamp((time - begin) * perSecond, 0, columns));
      this.addOverview(shares, first, last, left, right, begin / this.binSeconds, 1 / (perSecond * this.binSeconds));
    };

    if (this.allExact) {
      for (let rank = first; rank < last; ++rank) addExact(rank, begin, end);
    } else if (last - first === 1 && this.exactRanks.has(first)) {
      const [from, to] = [this.exactBegin, this.exactEnd].map((time) => clamp(time, begin, end));
      addCoarse(begin, from);
      addExact(first, from, to);
      addCoarse(to, end);
    } else {
      addCoarse(begin, end);
    }
    return shares;
  }

  // Adds to the columns from `left` to `right`. Column c begins at bin `firstBin + c * binsPerColumn`.
  addOverview(shares, first, last, left, right, firstBin, binsPerColumn) {
    const {overview, bins} = this;
    const firstRow = Math.floor(first / this.ranksPerRow);
    const lastRow = Math.floor((last - 1) / this.ranksPerRow);
    const scale = 1 / 255 / (lastRow - firstRow + 1) / binsPerColumn;
    for (let column = Math.floor(left); column < right; ++column) {
      const from = firstBin + Math.max(left, column) * binsPerColumn;
      const to = Math.min(bins, firstBin + Math.min(right, column + 1) * binsPerColumn);
      for (let bin = Math.floor(from); bin < to; ++bin) {
        const weight = scale * (Math.min(to, bin + 1) - Math.max(from, bin));
        for (let row = firstRow; row <= lastRow; ++row)
          for (let doing = 0; doing < DOINGS; ++doing)
            shares[column * DOINGS + doing] += weight * overview[(row * bins + bin) * DOINGS + doing];
      }
    }
  }

  // The longest exact state of a place and a doing; null if there is none.
  longestState(place, doing) {
    const {states} = this;
    let longest = null;
    for (let i = 0; i < states.rank.length; ++i)
      if (states.place[i] === place && states.doing[i] === doing &&
          (longest === null || states.end[i] - states.begin[i] > longest.end - longest.begin))
        longest = {rank: states.rank[i], begin: states.begin[i], end: states.end[i]};
    return longest;
  }

  nameState(i) {
    const [call, location] = this.places[this.states.place[i]];
    const place = location ? `${call} at ${location}` : call;
    return this.states.in_call[i] ? `${doingNames[this.states.doing[i]]} in ${place}` : `compute before ${place}`;
  }

  describe(rank, time) {
    const {states} = this;
    if (!this.isExact(rank, time)) {
      const row = Math.floor(rank / this.ranksPerRow);
      const cell = (row * this.bins + Math.min(this.bins - 1, Math.floor(time / this.binSeconds))) * DOINGS;
      const parts = doingNames.map((name, doing) => `${formatPercent(this.overview[cell + doing] / 255)} ${name}`);
      const ranks = formatRanks(row * this.ranksPerRow, Math.min(report.ranks, (row + 1) * this.ranksPerRow));
      return `Mean of ${ranks} around ${formatSeconds(time)}: ${parts.join(', ')}`;
    }
    let text = `Rank ${rank} has finished at ${formatSeconds(time)}`;
    this.forEachState(rank, time, time, (i) => {
      text = `Rank ${rank}: ${formatSeconds(states.end[i] - states.begin[i])} of ${this.nameState(i)}`;
    });
    return text;
  }

  // "ranks 0 to 16 and ranks 240 to 272"
  nameExactRanks() {
    const runs = [];
    for (const rank of this.exactRanks) {
      if (runs.at(-1)?.[1] === rank) ++runs.at(-1)[1];
      else runs.push([rank, rank + 1]);
    }
    return runs.map(([first, end]) => formatRanks(first, end)).join(' and ');
  }
}
