// The part of the timeline that is in view, and its controls.

const POINTER_REACH = 5;

class TimelineView {
  constructor(canvas, data) {
    this.canvas = canvas;
    this.data = data;
    this.picked = null;  // The ranks in view, where they need not be consecutive.
    this.chosen = null;  // One of the data's views.
    this.chosenArrow = -1;
    this.pointedArrow = -1;
    this.cursorRank = 0;
    this.bands = this.findBands();
    this.height = report.ranks <= 16 ? Math.min(40, 400 / report.ranks) * report.ranks : 448;
    canvas.style.height = `${MARGIN.top + Math.round(this.height)}px`;
    byId('rank-zoom').hidden = report.ranks <= 16;
    byId('zoom-exact').hidden = data.allExact;
    byId('go-to-rank').max = report.ranks - 1;
    const {ranks, begin, end} = data.windows[0];
    if (!data.allExact)
      byId('exactness').textContent =
          `This run is too large to show in full. Calls and messages are exact for ${nameRanks(ranks)}, ` +
          `from ${formatSeconds(begin)} to ${formatSeconds(end)}, and around each finding and wait; the rest shows means. ` +
          '--focus-rank and --focus-time move the exact part.';
    this.listenToControls();
    this.listenToPointer();
    this.reset();
  }

  findBands() {
    const {origin, phase: [begin, end]} = report.timeline;
    if (report.phase !== null) return [{name: `phase ${report.phase}`, begin, end, stands: true}];
    let time = origin;
    return (report.parts ?? []).map(({name, seconds}) => ({name, begin: time, end: time += seconds, stands: name === 'steps'}));
  }

  get width() { return Math.max(1, this.canvas.clientWidth - MARGIN.left - MARGIN.right); }
  get end() { return this.begin + this.span; }
  get middle() { return this.begin + this.span / 2; }
  get rows() { return this.picked?.length ?? this.rankCount; }
  get rowHeight() { return this.height / this.rows; }
  x(time) { return MARGIN.left + (time - this.begin) / this.span * this.width; }
  timeAt(x) { return this.begin + clamp((x - MARGIN.left) / this.width, 0, 1) * this.span; }

  rankOf(row) { return this.picked ? this.picked[row] : this.firstRank + row; }
  // For a rank that is left out, that of the next.
  rowOf(rank) { return this.picked ? search(0, this.rows, (row) => this.picked[row] >= rank) : rank - this.firstRank; }
  shows(rank) {
    const row = this.rowOf(rank);
    return row >= 0 && row < this.rows && this.rankOf(row) === rank;
  }
  y(rank) { return MARGIN.top + this.rowOf(rank) * this.rowHeight; }
  middleOf(rank) { return this.y(rank) + (this.picked && !this.shows(rank) ? -1.5 : this.rowHeight / 2); }
  rankAt(y) { return this.rankOf(clamp(Math.floor((y - MARGIN.top) / this.rowHeight), 0, this.rows - 1)); }

  endsOf(i) {
    const {arrows} = this.data;
    return [this.x(arrows.begin[i]), this.middleOf(arrows.source[i]), this.x(arrows.end[i]), this.middleOf(arrows.destination[i])];
  }

  // A wait for a send is at neither end of its message.
  isOfChosenLine(i) {
    if (this.chosen?.wait !== null) return false;
    const {sent_in: from, completed_in: to} = this.data.arrows;
    return from[i] === this.chosen.place || to[i] === this.chosen.place ||
        (from[i] === from[this.chosenArrow] && to[i] === to[this.chosenArrow]);
  }

  redraw() {
    this.request ??= requestAnimationFrame(() => {
      this.request = null;
      this.frame = new TimelineFrame(this);
      const digits = clamp(2 + Math.ceil(Math.log10(this.end / this.span)), 3, 15);
      byId('view').textContent = [
        `${formatSeconds(this.begin, digits)} to ${formatSeconds(this.end, digits)}`,
        this.picked ? nameRanks(this.picked) : formatRanks(this.firstRank, this.firstRank + this.rankCount), ...this.frame.notes,
      ].join(' · ');
    });
  }

  // Moving.

  showTime(begin, span) {
    this.span = clamp(span, this.data.end * 1e-11, this.data.end);
    this.begin = clamp(begin, 0, this.data.end - this.span);
    this.redraw();
  }

  showRanks(first, count) {
    this.picked = null;
    this.rankCount = clamp(Math.round(count), Math.min(report.ranks, 16), report.ranks);
    this.firstRank = clamp(Math.round(first), 0, report.ranks - this.rankCount);
    this.cursorRank = clamp(this.cursorRank, this.firstRank, this.firstRank + this.rankCount - 1);
    this.redraw();
  }

  // Of more than can each have a label, the first that are consecutive.
  pickRanks(ranks, cursorRank) {
    const [first, end] = runsOf(ranks)[0] ?? [cursorRank, cursorRank + 1];
    this.showRanks(first, end - first);
    if (ranks.length > 0 && ranks.length <= 40 && (end - first !== ranks.length || ranks.length !== this.rankCount)) this.picked = ranks;
    this.cursorRank = this.shows(cursorRank) ? cursorRank : this.rankOf(0);
  }

  reset() {
    this.showTime(0, this.data.end);
    this.showRanks(0, report.ranks);
  }

  showExactPart() {
    const {ranks, begin, end} = this.data.windows[0];
    this.showTime(begin, end - begin);
    this.pickRanks(ranks, ranks[0]);
  }

  zoom(factor, around = this.middle) {
    const span = clamp(this.span / factor, this.data.end * 1e-11, this.data.end);
    this.showTime(around - (around - this.begin) * span / this.span, span);
  }

  zoomRanks(factor, around = this.cursorRank) {
    if (this.picked && factor > 1) return;
    const count = clamp(this.rows / factor, 16, report.ranks);
    this.showRanks(around - this.rowOf(around) * count / this.rows, count);
  }

  goToRank(rank) {
    this.cursorRank = clamp(rank, 0, report.ranks - 1);
    if (!this.shows(this.cursorRank) || this.rows > 32) this.showRanks(this.cursorRank - 12, 24);
    this.readState();
  }

  moveCursor(steps) {
    const next = this.picked?.[this.rowOf(this.cursorRank) + steps];
    const rank = this.cursorRank = next ?? clamp(this.cursorRank + steps * Math.ceil(this.rows / 64), 0, report.ranks - 1);
    if (!this.shows(rank)) this.showRanks(steps < 0 ? rank : rank - this.rankCount + 1, this.rankCount);
  }

  // Reading.

  read(text, arrow = -1) {
    byId('readout').textContent = text;
    if (arrow !== this.pointedArrow) this.redraw();
    this.pointedArrow = arrow;
  }

  readState() {
    this.read(this.data.describe(this.cursorRank, this.middle));
    this.redraw();
  }

  // Goes through the messages of the cursor's rank, from the start of the view.
  readNextArrow(step) {
    const {arrows} = this.data;
    const firstInView = search(0, arrows.begin.length, (i) => arrows.begin[i] >= this.begin);
    const i = this.data.nextArrowOf(this.cursorRank, this.pointedArrow >= 0 ? this.pointedArrow : firstInView - (step + 1) / 2, step);
    if (i < 0) return this.read(`The page holds no ${step > 0 ? 'later' : 'earlier'} message of rank ${this.cursorRank}`, this.pointedArrow);
    if (arrows.begin[i] < this.begin || arrows.begin[i] > this.end) this.showTime(arrows.begin[i] - this.span / 4, this.span);
    this.read(this.data.describeArrow(i), i);
  }

  nearestArrow(x, y) {
    let nearest = {arrow: -1, distance: POINTER_REACH};
    for (const arrow of this.frame?.arrows ?? []) {
      const [x0, y0, x1, y1] = this.endsOf(arrow);
      const along = clamp(((x - x0) * (x1 - x0) + (y - y0) * (y1 - y0)) / ((x1 - x0) ** 2 + (y1 - y0) ** 2) || 0, 0, 1);
      const distance = Math.hypot(x0 + along * (x1 - x0) - x, y0 + along * (y1 - y0) - y);
      if (distance < nearest.distance) nearest = {arrow, distance};
    }
    return nearest.arrow;
  }

  // One of the data's views, or null.
  choose(view) {
    this.chosen = view;
    this.chosenArrow = view?.message ? this.data.findArrow(view.message) : -1;
    byId('chosen').hidden = !view;
    byId('caption').textContent = view ? this.data.describeView(view) : '';
    byId('mark-name').textContent = view?.message ? 'chosen messages' : 'what the wait follows from';
    byId('mark-name').parentElement.hidden = !view;
    this.canvas.dispatchEvent(new CustomEvent('choose', {detail: view}));
    this.redraw();
    if (!view) return;
    if (view.message) byId('show-arrows').checked = byId('show-collectives').checked = true;
    const [begin, end] = view.shown;
    this.showTime(begin, end - begin);
    this.pickRanks(view.ranks, view.rank);
    this.read('');
  }

  listenToControls() {
    const {canvas} = this;
    const buttons = {
      'zoom-in': () => this.zoom(2),
      'zoom-out': () => this.zoom(1 / 2),
      'ranks-in': () => this.zoomRanks(2),
      'ranks-out': () => this.zoomRanks(1 / 2),
      'zoom-reset': () => this.reset(),
      'zoom-exact': () => this.showExactPart(),
      'clear-chosen': () => {
        this.choose(null);
        canvas.focus({preventScroll: true});
      },
    };
    for (const [id, action] of Object.entries(buttons)) byId(id).addEventListener('click', action);
    for (const id of ['show-arrows', 'show-collectives', 'show-path'])
      byId(id).addEventListener('change', () => this.redraw());

    const moves = {
      '+': buttons['zoom-in'],
      '=': buttons['zoom-in'],
      '-': buttons['zoom-out'],
      ']': buttons['ranks-in'],
      '[': buttons['ranks-out'],
      '0': buttons['zoom-reset'],
      e: buttons['zoom-exact'],
      ArrowLeft: () => this.showTime(this.begin - this.span / 10, this.span),
      ArrowRight: () => this.showTime(this.begin + this.span / 10, this.span),
      ArrowUp: () => this.moveCursor(-1),
      ArrowDown: () => this.moveCursor(1),
    };
    const field = byId('go-to-rank');
    onKeys(canvas, {
      ...Object.fromEntries(Object.entries(moves).map(([key, move]) => [key, () => {
        move();
        this.readState();
      }])),
      n: () => this.readNextArrow(1),
      p: () => this.readNextArrow(-1),
      g: () => {
        field.focus();
        field.select();
      },
      Escape: buttons['clear-chosen'],
    });
    onKeys(field, {Enter: () => {
      if (field.value !== '') this.goToRank(Math.round(field.valueAsNumber));
      canvas.focus();
    }});
    for (const type of ['focus', 'blur']) canvas.addEventListener(type, () => this.redraw());
  }

  listenToPointer() {
    const {canvas} = this;
    let grip = null;
    canvas.addEventListener('pointerdown', (event) => {
      grip = {x: event.offsetX, y: event.offsetY, begin: this.begin, firstRank: this.firstRank};
      this.cursorRank = this.rankAt(event.offsetY);
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener('lostpointercapture', () => { grip = null; });
    canvas.addEventListener('pointermove', (event) => {
      if (grip) {
        this.showTime(grip.begin - (event.offsetX - grip.x) / this.width * this.span, this.span);
        if (!this.picked) this.showRanks(grip.firstRank - (event.offsetY - grip.y) / this.rowHeight, this.rankCount);
      } else {
        const arrow = this.nearestArrow(event.offsetX, event.offsetY);
        this.read(arrow >= 0 ? this.data.describeArrow(arrow) : this.data.describe(this.rankAt(event.offsetY), this.timeAt(event.offsetX)), arrow);
      }
    });
    canvas.addEventListener('dblclick', (event) => {
      this.zoom(4, this.timeAt(event.offsetX));
      this.zoomRanks(4, this.rankAt(event.offsetY));
    });
    // Otherwise the wheel scrolls the page.
    canvas.addEventListener('wheel', (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(2 ** -clamp(event.deltaY / 100, -1, 1), this.timeAt(event.offsetX));
    }, {passive: false});
  }
}
