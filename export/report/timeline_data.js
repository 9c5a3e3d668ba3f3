// What each rank does when: exactly where the page holds that, and from the coarse overview elsewhere.

const WAITING = 2;
const OUTSIDE = 3;
const DOINGS = 4;
const doingNames = ['compute', 'transfer', 'waiting', 'outside'];
const nameDoing = (doing) => doing === OUTSIDE ? `outside phase ${report.phase}` : doingNames[doing];
const shownDoings = () => report.phase === null ? [0, 1, 2] : [0, 1, 2, OUTSIDE];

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

// Sorted ranks, as pairs of the first and the one past the last.
function runsOf(ranks) {
  const runs = [];
  for (const rank of ranks) {
    if (runs.at(-1)?.[1] === rank) ++runs.at(-1)[1];
    else runs.push([rank, rank + 1]);
  }
  return runs;
}

// "ranks 0 to 16 and 240 to 272"
function nameRanks(ranks) {
  const runs = runsOf(ranks).map(([first, end]) => end - first === 1 ? `${first}` : `${first} to ${end - 1}`);
  return `rank${ranks.length === 1 ? '' : 's'} ${formatList(runs)}`;
}

class TimelineData {
  constructor(timeline) {
    const span = {begin: Float64Array, end: Float64Array};
    this.end = timeline.end || 1e-9;
    this.places = timeline.places.map(([call, location, name, caller]) => ({call, location, name, function: caller}));
    this.states = decodeColumns(
        timeline.states,
        {...span, rank: Int32Array, place: Int32Array, work: Int32Array, doing: Uint8Array, in_call: Uint8Array});
    this.arrows = decodeColumns(timeline.arrows, {
      ...span, source: Int32Array, destination: Int32Array, sent_in: Int32Array, completed_in: Int32Array,
      bytes: Float32Array, of_collective: Uint8Array,
    });
    this.path = {...decodeColumns(timeline.path, {...span, rank: Int32Array}), whole: timeline.path.whole};
    this.ends = decodeColumns(timeline.ends, {rank: Int32Array, time: Float64Array, of_row: Float64Array});
    this.overview = decode(timeline.overview, Uint8Array);
    this.ranksPerRow = timeline.ranks_per_row;
    this.bins = timeline.bins;
    this.binSeconds = timeline.bin_seconds;
    this.allExact = this.overview.length === 0;
    this.windows = timeline.windows.map((each) => ({...each, ranks: [...decode(each.ranks, Int32Array)]}));
    // Of the findings, and then of the waits.
    this.views = timeline.views.map((view, i) => ({...view, ranks: this.windows[i + 1].ranks}));
    this.knownStretches = new Map();
  }

  // The times in which the page holds all that the rank does, in order and apart.
  exactStretches(rank) {
    if (this.allExact) return [[0, Infinity]];
    if (this.knownStretches.has(rank)) return this.knownStretches.get(rank);
    const stretches = [];
    for (let {begin, end} of this.windows.filter((each) => each.ranks.includes(rank)).sort((a, b) => a.begin - b.begin)) {
      this.forEachState(rank, begin, begin, (i) => { begin = Math.min(begin, this.states.begin[i]); });
      this.forEachState(rank, end, end, (i) => { end = Math.max(end, this.states.end[i]); });
      const last = stretches.at(-1);
      if (last?.[1] >= begin) last[1] = Math.max(last[1], end);
      else stretches.push([begin, end]);
    }
    this.knownStretches.set(rank, stretches);
    return stretches;
  }

  isExact(rank, time) {
    return this.exactStretches(rank).some(([begin, end]) => time >= begin && time <= end);
  }

  // Calls `visit(index)` for the rank's exact states that touch the time from `begin` to `end`.
  forEachState(rank, begin, end, visit) {
    const {states} = this;
    let i = search(0, states.rank.length, (at) => states.rank[at] > rank || (states.rank[at] === rank && states.end[at] > begin));
    for (; states.rank[i] === rank && states.begin[i] <= end; ++i) visit(i);
  }

  // For each of `columns` equal stretches of time, the mean share of each doing on ranks `first` to `last` - 1;
  // and the ranges of columns that come from the overview.
  shares(first, last, begin, end, columns) {
    const shares = new Float32Array(columns * DOINGS);
    const means = [];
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
      if (right <= left) return;
      means.push([left, right]);
      this.addOverview(shares, first, last, left, right, begin / this.binSeconds, 1 / (perSecond * this.binSeconds));
    };

    if (this.allExact) {
      for (let rank = first; rank < last; ++rank) addExact(rank, begin, end);
      return {shares, means};
    }
    let done = begin;
    for (const stretch of last - first === 1 ? this.exactStretches(first) : []) {
      const [from, to] = stretch.map((time) => clamp(time, begin, end));
      if (from === to) continue;
      addCoarse(done, from);
      addExact(first, from, to);
      done = to;
    }
    addCoarse(done, end);
    return {shares, means};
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

  // -1 if the page does not hold it.
  findArrow({source, destination, sent}) {
    const {arrows} = this;
    for (let i = search(0, arrows.begin.length, (at) => arrows.begin[at] >= sent); arrows.begin[i] === sent; ++i)
      if (arrows.source[i] === source && arrows.destination[i] === destination) return i;
    return -1;
  }

  // The rank's next message after number `from`, or with a `step` of -1 the one before; -1 if there is none.
  nextArrowOf(rank, from, step) {
    const {source, destination} = this.arrows;
    for (let i = from + step; i >= 0 && i < source.length; i += step)
      if (source[i] === rank || destination[i] === rank) return i;
    return -1;
  }

  nameCompute({place, work, in_call: inCall}) {
    return `compute ${inCall ? 'in' : 'before'} ${this.places[place].name}${work ? `, mostly ${this.places[work].name}` : ''}`;
  }

  nameState(i) {
    const {doing, place, work, in_call: inCall} = this.states;
    const where = inCall[i] ? `in ${this.places[place[i]].name}` : null;
    const compute = this.nameCompute({place: place[i], work: work[i], in_call: inCall[i]});
    if (doing[i] === OUTSIDE) return `${where ? `time ${where}` : compute}, ${nameDoing(OUTSIDE)}`;
    return where ? `${nameDoing(doing[i])} ${where}` : compute;
  }

  describe(rank, time) {
    const {states, ends} = this;
    const known = search(0, ends.rank.length, (at) => ends.rank[at] >= rank);
    if (ends.rank[known] === rank && time >= ends.time[known])
      return `Rank ${rank} finished at ${formatSeconds(ends.time[known])}`;
    if (!this.isExact(rank, time)) return this.describeMean(Math.floor(rank / this.ranksPerRow), time);
    let text = `Rank ${rank}`;
    this.forEachState(rank, time, time, (i) => {
      text = `Rank ${rank}: ${formatSeconds(states.end[i] - states.begin[i])} of ${this.nameState(i)}`;
    });
    return text;
  }

  describeMean(row, time) {
    const ranks = formatRanks(row * this.ranksPerRow, Math.min(report.ranks, (row + 1) * this.ranksPerRow));
    const end = this.ends.of_row[row];
    if (time >= end) return `${this.ranksPerRow > 1 ? 'The last of r' : 'R'}${ranks.slice(1)} finished at ${formatSeconds(end)}`;
    const cell = (row * this.bins + Math.min(this.bins - 1, Math.floor(time / this.binSeconds))) * DOINGS;
    const parts = shownDoings().map((doing) => `${formatPercent(this.overview[cell + doing] / 255)} ${nameDoing(doing)}`);
    return `Mean of ${ranks} around ${formatSeconds(time)}: ${parts.join(', ')}`;
  }

  describeArrow(i) {
    const {arrows, places} = this;
    return `Message of ${formatBytes(arrows.bytes[i])} from rank ${arrows.source[i]} to rank ${arrows.destination[i]}, ` +
        `sent at ${formatSeconds(arrows.begin[i])} in ${places[arrows.sent_in[i]].name} and completed ` +
        `${formatSeconds(arrows.end[i] - arrows.begin[i])} later in ${places[arrows.completed_in[i]].name}`;
  }

  describeView(view) {
    const {rank, late_rank: lateRank, message, late_work: lateWork} = view;
    const time = formatSeconds(view.end - view.begin);
    const {name} = this.places[view.place];
    if (view.wait === null) {
      return !message ? `The time goes to the processor's overhead in ${name}.` :
          `The messages of ${name} are marked. The one from rank ${message.source} to rank ${message.destination} takes ${time}.`;
    }
    const {kind} = report.waits[view.wait];
    const lead = `Rank ${rank} waits ${time} in ${name} for`;
    if (message) {
      const other = message.source === rank ? `its message to rank ${message.destination}` : `a message from rank ${message.source}`;
      return `${lead} ${other}, which other messages slow down.`;
    }
    const aim = {late_receiver: ' to receive', collective_imbalance: ' to arrive', collective_rounds: ' to reach its round'};
    // From the rank that is waited for, backwards.
    const chain = view.chain.map((stay) => stay.rank).reverse();
    if (chain[0] !== lateRank) chain.unshift(lateRank);
    const further = chain.slice(1).map((each) => `, which waits for rank ${each}`);
    if (further.length > 6) further.splice(2, Infinity, `, and so on through ${further.length - 3} more, back to rank ${chain.at(-1)}`);
    return `${lead} rank ${lateRank}${aim[kind] ?? ''}${further.join('')}.` + (!lateWork ? '' :
        ` Rank ${lateWork.rank} is late from ${formatSeconds(lateWork.end - lateWork.begin)} of ${this.nameCompute(lateWork)}.`);
  }
}
