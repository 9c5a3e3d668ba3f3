// The timeline's view and its controls. The work of a frame follows the pixels, not the size of the run.

const MARGIN = {left: 48, top: 22, right: 8};

class TimelineView {
  constructor(canvas, data) {
    this.canvas = canvas;
    this.data = data;
    this.chosen = null;  // A wait: its place and its longest instance.
    this.cursorRank = 0;
    this.height = report.ranks <= 16 ? Math.min(40, 400 / report.ranks) * report.ranks : 448;
    canvas.style.height = `${MARGIN.top + Math.round(this.height)}px`;
    byId('rank-zoom').hidden = report.ranks <= 16;
    if (!data.allExact)
      byId('exactness').textContent =
          `This run is too large to show in full. Calls and messages are exact for ${data.nameExactRanks()}, ` +
          `from ${formatSeconds(data.exactBegin)} to ${formatSeconds(data.exactEnd)}; the rest shows means. ` +
          '--focus-rank and --focus-time move the exact part.';
    this.listen();
    this.reset();
  }

  get width() { return Math.max(1, this.canvas.clientWidth - MARGIN.left - MARGIN.right); }
  get rowHeight() { return this.height / this.rankCount; }
  get middle() { return this.begin + this.span / 2; }
  x(time) { return MARGIN.left + (time - this.begin) / this.span * this.width; }
  y(rank) { return MARGIN.top + (rank - this.firstRank) * this.rowHeight; }
  timeAt(x) { return this.begin + clamp((x - MARGIN.left) / this.width, 0, 1) * this.span; }
  rankAt(y) {
    return this.firstRank + clamp(Math.floor((y - MARGIN.top) / this.rowHeight), 0, this.rankCount - 1);
  }

  // Moving.

  showTime(begin, span) {
    this.span = clamp(span, this.data.end * 1e-11, this.data.end);
    this.begin = clamp(begin, 0, this.data.end - this.span);
    this.redraw();
  }

  showRanks(first, count) {
    this.rankCount = clamp(Math.round(count), Math.min(report.ranks, 16), report.ranks);
    this.firstRank = clamp(Math.round(first), 0, report.ranks - this.rankCount);
    this.cursorRank = clamp(this.cursorRank, this.firstRank, this.firstRank + this.rankCount - 1);
    this.redraw();
  }

  reset() {
    this.showTime(0, this.data.end);
    this.showRanks(0, report.ranks);
  }

  zoom(factor, around = this.middle) {
    const span = clamp(this.span / factor, this.data.end * 1e-11, this.data.end);
    this.showTime(around - (around - this.begin) * span / this.span, span);
  }

  zoomRanks(factor, around = this.cursorRank) {
    const count = clamp(this.rankCount / factor, 16, report.ranks);
    this.showRanks(around - (around - this.firstRank) * count / this.rankCount, count);
  }

  moveCursor(steps) {
    const rank = clamp(this.cursorRank + steps * Math.ceil(this.rankCount / 64), 0, report.ranks - 1);
    this.cursorRank = rank;
    this.showRanks(clamp(this.firstRank, rank - this.rankCount + 1, rank), this.rankCount);
  }

  // Shows its longest instance; or, if the page has only means there, the longest that it has exactly.
  showWait(index) {
    const wait = report.waits[index];
    const place = report.timeline.wait_places[index];
    const {longest} = wait;
    const contends = wait.kind === 'contention';
    const standIn = this.data.isExact(longest.rank, (longest.begin + longest.end) / 2) ? null :
        this.data.longestState(place, contends ? TRANSFER : WAITING);
    const {rank, begin, end, late_rank: lateRank = rank} = standIn ?? longest;
    this.chosen = {rank, begin, end, place};
    this.cursorRank = rank;
    this.showTime(begin - (end - begin), 3 * (end - begin));
    this.showRanks((Math.abs(rank - lateRank) < 20 ? (rank + lateRank) / 2 : rank) - 12, 24);
    byId('readout').textContent =
        `Rank ${rank} waits ${formatSeconds(end - begin)} in ${namePlace(wait)}` + (standIn ?
        `. The longest, on rank ${longest.rank} at ${formatSeconds(longest.begin)}, is outside the exact part.` :
        ` for ${contends ? 'a message of ' : ''}rank ${lateRank}`);
  }

  listen() {
    const {canvas} = this;
    const buttons = {
      'zoom-in': () => this.zoom(2),
      'zoom-out': () => this.zoom(1 / 2),
      'ranks-in': () => this.zoomRanks(2),
      'ranks-out': () => this.zoomRanks(1 / 2),
      'zoom-reset': () => this.reset(),
    };
    for (const [id, action] of Object.entries(buttons)) byId(id).addEventListener('click', action);
    for (const id of ['show-arrows', 'show-collectives', 'show-path'])
      byId(id).addEventListener('change', () => this.redraw());

    const keys = {
      '+': buttons['zoom-in'],
      '=': buttons['zoom-in'],
      '-': buttons['zoom-out'],
      ']': buttons['ranks-in'],
      '[': buttons['ranks-out'],
      '0': buttons['zoom-reset'],
      ArrowLeft: () => this.showTime(this.begin - this.span / 10, this.span),
      ArrowRight: () => this.showTime(this.begin + this.span / 10, this.span),
      ArrowUp: () => this.moveCursor(-1),
      ArrowDown: () => this.moveCursor(1),
    };
    onKeys(canvas, Object.fromEntries(Object.entries(keys).map(([key, action]) => [key, () => {
      action();
      byId('readout').textContent = this.data.describe(this.cursorRank, this.middle);
    }])));
    for (const type of ['focus', 'blur']) canvas.addEventListener(type, () => this.redraw());
    this.listenToPointer();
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
        this.showRanks(grip.firstRank - (event.offsetY - grip.y) / this.rowHeight, this.rankCount);
      } else {
        byId('readout').textContent = this.describeArrowAt(event.offsetX, event.offsetY) ??
            this.data.describe(this.rankAt(event.offsetY), this.timeAt(event.offsetX));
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

  describeArrowAt(x, y) {
    const {arrows} = this.data;
    const i = this.drawnArrows?.find((each) => {
      const [x0, y0, x1, y1] = this.endsOf(each);
      const along = clamp(((x - x0) * (x1 - x0) + (y - y0) * (y1 - y0)) / ((x1 - x0) ** 2 + (y1 - y0) ** 2), 0, 1);
      return Math.hypot(x0 + along * (x1 - x0) - x, y0 + along * (y1 - y0) - y) < 3;
    });
    if (i === undefined) return null;
    return `Message of ${formatBytes(arrows.bytes[i])} from rank ${arrows.source[i]} to rank ` +
        `${arrows.destination[i]}, completed after ${formatSeconds(arrows.end[i] - arrows.begin[i])}`;
  }

  // Drawing.

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.draw();
    });
  }

  draw() {
    const context = prepareCanvas(this.canvas);
    this.drawAxes(context);
    context.beginPath();
    context.rect(MARGIN.left, MARGIN.top, this.width, this.height);
    context.clip();
    this.drawRows(context);
    const notes = [];
    if (byId('show-path').checked) this.drawPath(context, notes);
    this.drawArrows(context, notes);
    this.drawLabels(context);
    this.drawMarks(context);
    const digits = clamp(2 + Math.ceil(Math.log10((this.begin + this.span) / this.span)), 3, 15);
    byId('view').textContent = [
      `${formatSeconds(this.begin, digits)} to ${formatSeconds(this.begin + this.span, digits)}`,
      formatRanks(this.firstRank, this.firstRank + this.rankCount), ...notes,
    ].join(' · ');
  }

  drawAxes(context) {
    context.fillStyle = colour('quiet');
    const step = roundStep(this.span * 130 / this.width);
    const digits = clamp(2 + Math.ceil(Math.log10((this.begin + this.span) / step)), 3, 15);
    for (let tick = Math.ceil(this.begin / step); tick * step <= this.begin + this.span; ++tick) {
      const x = Math.round(this.x(tick * step));
      const label = formatSeconds(tick * step, digits);
      context.fillRect(x, MARGIN.top - 14, 1, 13);
      if (x + context.measureText(label).width + 4 < this.canvas.clientWidth) context.fillText(label, x + 4, MARGIN.top - 9);
    }
    context.fillText('rank', 10, MARGIN.top - 9);
    context.textAlign = 'right';
    const every = Math.max(1, roundStep(16 / this.rowHeight));
    for (let rank = Math.ceil(this.firstRank / every) * every; rank < this.firstRank + this.rankCount; rank += every)
      context.fillText(rank, MARGIN.left - 8, clamp(this.y(rank + 0.5), MARGIN.top + 6, MARGIN.top + this.height - 6), MARGIN.left - 8);
    context.textAlign = 'left';
  }

  // Where a pixel's time has several doings, a tall row stacks them and a thin one mixes their colours.
  drawRows(context) {
    const columns = Math.round(this.width);
    const height = Math.round(this.height);
    const image = new ImageData(columns, height);
    const palette = doingNames.map((name) => Float32Array.from(channels(name)));
    const pixels = image.data;
    const paint = (column, top, bottom, ink, opacity) => {
      for (let at = 4 * (top * columns + column), y = top; y < bottom; ++y, at += 4 * columns) {
        pixels[at] = ink[0];
        pixels[at + 1] = ink[1];
        pixels[at + 2] = ink[2];
        pixels[at + 3] = 255 * opacity;
      }
    };
    const rows = Math.min(this.rankCount, height);
    const gap = height / rows >= 14 ? 3 : height / rows >= 6 ? 1 : 0;
    const mixed = new Float32Array(3);
    for (let row = 0; row < rows; ++row) {
      const [first, last] = [row, row + 1].map((edge) => this.firstRank + Math.floor(edge * this.rankCount / rows));
      const top = Math.round(row * height / rows);
      const bottom = Math.round((row + 1) * height / rows) - gap;
      const shares = this.data.shares(first, last, this.begin, this.begin + this.span, columns);
      for (let column = 0, at = 0; column < columns; ++column, at += DOINGS) {
        if (gap > 0) {
          for (let doing = 0, filled = 0, y = top; doing < DOINGS; ++doing) {
            filled += shares[at + doing];
            const next = top + Math.round(Math.min(1, filled) * (bottom - top));
            paint(column, y, next, palette[doing], 1);
            y = next;
          }
          continue;
        }
        const busy = shares[at] + shares[at + 1] + shares[at + 2];
        for (let i = 0; i < 3; ++i)
          mixed[i] = (shares[at] * palette[0][i] + shares[at + 1] * palette[1][i] + shares[at + 2] * palette[2][i]) / busy;
        paint(column, top, bottom, mixed, busy);
      }
    }
    const sheet = new OffscreenCanvas(columns, height);
    sheet.getContext('2d').putImageData(image, 0, 0);
    context.imageSmoothingEnabled = false;
    context.drawImage(sheet, MARGIN.left, MARGIN.top);
  }

  forEachVisibleState(visit) {
    for (let rank = this.firstRank; rank < this.firstRank + this.rankCount; ++rank)
      this.data.forEachState(rank, this.begin, this.begin + this.span, (i) => {
        const left = Math.max(MARGIN.left, this.x(this.data.states.begin[i]));
        visit(i, left, Math.min(MARGIN.left + this.width, this.x(this.data.states.end[i])) - left, this.y(rank));
      });
  }

  drawLabels(context) {
    if (this.rowHeight < 16) return;
    const {states, places} = this.data;
    const inks = [colour('text'), '#ffffff', '#1b2130'];
    this.forEachVisibleState((i, left, width, top) => {
      if (width < 40 || !states.in_call[i]) return;
      const [call, location] = places[states.place[i]];
      const label = [`${call} ${location}`, call, call.replace('MPI_', '')]
          .find((text) => context.measureText(text).width + 8 < width);
      context.fillStyle = inks[states.doing[i]];
      if (label) context.fillText(label, left + 4, top + Math.min(10, this.rowHeight / 2 - 1));
    });
  }

  endsOf(i) {
    const {arrows} = this.data;
    return [this.x(arrows.begin[i]), this.y(arrows.source[i] + 0.5), this.x(arrows.end[i]), this.y(arrows.destination[i] + 0.5)];
  }

  drawArrows(context, notes) {
    const {arrows} = this.data;
    const inView = (rank) => rank >= this.firstRank && rank < this.firstRank + this.rankCount;
    const withCollectives = byId('show-collectives').checked;
    this.drawnArrows = [];
    if (!byId('show-arrows').checked) return;
    let shown = [];
    for (let i = 0; arrows.begin[i] <= this.begin + this.span; ++i)
      if (arrows.end[i] >= this.begin && (withCollectives || !arrows.of_collective[i]) &&
          (inView(arrows.source[i]) || inView(arrows.destination[i])))
        shown.push(i);
    // More arrows than this would hide the states.
    const most = this.rowHeight < 3 ? 0 : this.height * 1.5;
    const count = shown.length;
    if (shown.length > most) shown = shown.filter((i) => !arrows.of_collective[i]);
    if (shown.length > most) shown = [];
    if (shown.length > 0) notes.push(counted(shown.length, 'message'));
    if (shown.length < count) notes.push(`zoom in to see ${shown.length > 0 ? 'those of collectives' : 'messages'}`);
    this.drawnArrows = shown;

    context.strokeStyle = context.fillStyle = colour('text');
    context.lineWidth = 1;
    for (const i of shown) {
      const [x0, y0, x1, y1] = this.endsOf(i);
      const angle = Math.atan2(y1 - y0, x1 - x0);
      context.globalAlpha = arrows.of_collective[i] ? 0.3 : 0.7;
      context.beginPath();
      context.moveTo(x0, y0);
      context.lineTo(x1, y1);
      context.stroke();
      context.beginPath();
      context.moveTo(x1, y1);
      for (const side of [-0.4, 0.4]) context.lineTo(x1 - 7 * Math.cos(angle + side), y1 - 7 * Math.sin(angle + side));
      context.fill();
    }
    context.globalAlpha = 1;
  }

  drawPath(context, notes) {
    const {path} = this.data;
    const first = Math.max(0, search(0, path.rank.length, (i) => path.end[i] >= this.begin) - 1);
    const last = Math.min(path.rank.length, search(0, path.rank.length, (i) => path.begin[i] > this.begin + this.span) + 1);
    if (last - first > this.width / 6) {
      notes.push('zoom in to see the critical path');
      return;
    }
    if (!path.whole) notes.push('only the longer parts of the critical path');
    context.beginPath();
    for (let i = first; i < last; ++i) {
      const y = this.y(path.rank[i] + 0.5);
      context[path.whole ? 'lineTo' : 'moveTo'](this.x(path.begin[i]), y);
      context.lineTo(this.x(path.end[i]), y);
    }
    context.strokeStyle = colour('text');
    context.lineJoin = 'round';
    context.lineWidth = this.rowHeight < 6 ? 1 : 2.5;
    context.stroke();
  }

  // The chosen wait, and the keyboard's cursor.
  drawMarks(context) {
    const {chosen} = this;
    context.strokeStyle = colour('text');
    if (chosen) {
      const {states} = this.data;
      context.lineWidth = 1;
      if (this.rowHeight >= 6)
        this.forEachVisibleState((i, left, width, top) => {
          if (width >= 4 && states.place[i] === chosen.place && states.doing[i] === WAITING)
            context.strokeRect(left, top + 0.5, width, this.rowHeight - 4);
        });
      context.lineWidth = 3;
      const left = this.x(chosen.begin);
      context.strokeRect(left, this.y(chosen.rank), Math.max(2, this.x(chosen.end) - left), Math.max(2, this.rowHeight - 3));
    }
    if (!this.canvas.matches(':focus-visible')) return;
    context.lineWidth = 2;
    context.fillStyle = colour('card');
    context.beginPath();
    context.arc(this.x(this.middle), this.y(this.cursorRank + 0.5), 4, 0, 2 * Math.PI);
    context.fill();
    context.stroke();
  }
}
