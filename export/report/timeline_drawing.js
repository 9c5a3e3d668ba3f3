// Draws one frame of a TimelineView. The work follows the pixels, not the size of the run.

const MARGIN = {left: 48, top: 40, right: 8};

class TimelineFrame {
  constructor(view) {
    this.view = view;
    this.data = view.data;
    this.notes = [];
    this.arrows = [];  // Those that are drawn,
    this.marked = [];  // and of them the chosen line's.
    const context = this.context = prepareCanvas(view.canvas);
    this.drawBands();
    this.drawAxes();
    context.beginPath();
    context.rect(MARGIN.left, MARGIN.top, view.width, view.height);
    context.clip();
    const hasMeans = this.drawRows();
    const isInView = (each) => each.end >= view.begin && each.begin <= view.end && each.ranks.some((rank) => view.shows(rank));
    this.exactness = !hasMeans ? 'all' : this.data.windows.some(isInView) ? 'some' : 'none';
    if (byId('show-path').checked) this.drawPath();
    if (byId('show-arrows').checked && this.exactness !== 'none') this.drawArrows();
    if (view.chosen) this.drawChosen(view.chosen);
    if (view.pointedArrow >= 0) this.drawArrow(view.pointedArrow, 'accent', 3);
    this.drawLabels();
    this.drawExactness();
    this.drawCursor();
  }

  // The parts of the run, or the chosen phase.
  drawBands() {
    const {context, view} = this;
    for (const {name, begin, end, stands} of view.bands) {
      const [left, right] = [begin, end].map((time) => clamp(view.x(time), MARGIN.left, MARGIN.left + view.width));
      if (right - left < 1) continue;
      context.fillStyle = colour(stands ? 'chosen' : 'page');
      context.fillRect(left, 0, right - left - 1, 17);
      context.fillStyle = colour(stands ? 'accent' : 'quiet');
      if (context.measureText(name).width + 8 < right - left) context.fillText(name, left + 4, 9);
    }
  }

  drawAxes() {
    const {context, view} = this;
    context.fillStyle = colour('quiet');
    const step = roundStep(view.span * 130 / view.width);
    const digits = clamp(2 + Math.ceil(Math.log10(view.end / step)), 3, 15);
    for (let tick = Math.ceil(view.begin / step); tick * step <= view.end; ++tick) {
      const x = Math.round(view.x(tick * step));
      const label = formatSeconds(tick * step, digits);
      context.fillRect(x, MARGIN.top - 14, 1, 13);
      if (x + context.measureText(label).width + 4 < view.canvas.clientWidth) context.fillText(label, x + 4, MARGIN.top - 9);
    }
    context.fillText('rank', 10, MARGIN.top - 9);
    context.textAlign = 'right';
    const every = view.picked ? 1 : Math.max(1, roundStep(14 / view.rowHeight));
    for (let row = (every - view.rankOf(0) % every) % every; row < view.rows; row += every) {
      const rank = view.rankOf(row);
      context.fillText(rank, MARGIN.left - 8, clamp(view.middleOf(rank), MARGIN.top + 6, MARGIN.top + view.height - 6), MARGIN.left - 8);
      if (view.picked && row > 0 && view.rankOf(row - 1) !== rank - 1) context.fillRect(8, view.y(rank) - 1, MARGIN.left - 12, 1);
    }
    context.textAlign = 'left';
  }

  // Where a pixel's time has several doings, a tall row stacks them and a thin one mixes their colours. Means are
  // hatched. True if there are any.
  drawRows() {
    const {context, view} = this;
    const columns = Math.round(view.width);
    const height = Math.round(view.height);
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
    const rows = Math.min(view.rows, height);
    const gap = height / rows >= 14 ? 3 : height / rows >= 6 ? 1 : 0;
    const mixed = new Float32Array(3);
    let hasMeans = false;
    for (let row = 0; row < rows; ++row) {
      const [first, last] = [row, row + 1].map((edge) => Math.floor(edge * view.rows / rows));
      const top = Math.round(row * height / rows);
      const bottom = Math.round((row + 1) * height / rows) - gap;
      const {shares, means} = this.data.shares(view.rankOf(first), view.rankOf(last - 1) + 1, view.begin, view.end, columns);
      for (let column = 0, at = 0; column < columns; ++column, at += DOINGS) {
        let busy = 0;
        mixed.fill(0);
        for (let doing = 0, y = top; doing < DOINGS; ++doing) {
          const share = shares[at + doing];
          if (share === 0) continue;
          busy += share;
          if (gap > 0) paint(column, y, y = top + Math.round(Math.min(1, busy) * (bottom - top)), palette[doing], 1);
          else for (let i = 0; i < 3; ++i) mixed[i] += (palette[doing][i] - mixed[i]) * share / busy;
        }
        if (gap === 0) paint(column, top, bottom, mixed, busy);
      }
      for (const [left, right] of means) {
        hasMeans ||= right - left > 0.5;
        for (let y = top; y < bottom; ++y)
          for (let column = Math.ceil((left + y) / 7) * 7 - y; column < right - 0.5; column += 7) pixels[4 * (y * columns + column) + 3] *= 0.35;
      }
    }
    const sheet = new OffscreenCanvas(columns, height);
    sheet.getContext('2d').putImageData(image, 0, 0);
    context.imageSmoothingEnabled = false;
    context.drawImage(sheet, MARGIN.left, MARGIN.top);
    return hasMeans;
  }

  drawExactness() {
    const {context, view} = this;
    if (this.exactness === 'all') return;
    this.notes.push(this.exactness === 'some' ? 'means where hatched' : 'means only');
    if (this.exactness === 'none') {
      const text = 'Means only: the page holds no calls or messages here';
      const width = context.measureText(text).width + 16;
      context.fillStyle = colour('card');
      context.fillRect(MARGIN.left + (view.width - width) / 2, MARGIN.top + 8, width, 24);
      context.fillStyle = colour('text');
      context.fillText(text, MARGIN.left + (view.width - width) / 2 + 8, MARGIN.top + 20);
    } else if (!view.picked) {
      const {ranks, begin, end} = this.data.windows[0];
      context.setLineDash([5, 3]);
      for (const [first, last] of runsOf(ranks)) this.frameOf(first, last - first, begin, end, 'text', 1.5);
      context.setLineDash([]);
    }
  }

  // Far outside the canvas, a browser draws lines wrongly or slowly.
  frameOf(rank, rows, begin, end, ink, lineWidth) {
    const {context, view} = this;
    const [left, right] = [begin, end].map((time) => clamp(view.x(time), 0, view.canvas.clientWidth + 8));
    const [top, bottom] = [0, rows].map((row) => clamp(view.y(rank) + row * view.rowHeight, 0, view.canvas.clientHeight + 8));
    context.strokeStyle = colour(ink);
    context.lineWidth = lineWidth;
    context.strokeRect(left, top + 1, Math.max(2, right - left), Math.max(2, bottom - top - 4));
  }

  drawLabels() {
    const {context, view} = this;
    if (view.rowHeight < 16) return;
    const {states, places} = this.data;
    const inks = [colour('text'), '#ffffff', '#1b2130', colour('quiet')];
    for (let row = 0; row < view.rows; ++row) {
      this.data.forEachState(view.rankOf(row), view.begin, view.end, (i) => {
        const left = Math.max(MARGIN.left, view.x(states.begin[i]));
        const width = Math.min(MARGIN.left + view.width, view.x(states.end[i])) - left;
        if (width < 40 || !(states.in_call[i] || states.work[i])) return;
        const {call, location, function: name} = places[states.work[i] || states.place[i]];
        const choices = states.work[i] ? [`${name} ${location}`, name] : [`${call} ${location}`, call, call.replace('MPI_', '')];
        const label = choices.find((text) => context.measureText(text).width + 8 < width);
        context.fillStyle = inks[states.doing[i]];
        if (label) context.fillText(label, left + 4, view.y(states.rank[i]) + Math.min(10, view.rowHeight / 2 - 1));
      });
    }
  }

  drawArrows() {
    const {view} = this;
    const {arrows} = this.data;
    const withCollectives = byId('show-collectives').checked;
    let shown = [];
    for (let i = 0; arrows.begin[i] <= view.end; ++i)
      if (arrows.end[i] >= view.begin && (withCollectives || !arrows.of_collective[i]) &&
          (view.shows(arrows.source[i]) || view.shows(arrows.destination[i])))
        shown.push(i);
    // More arrows than this would hide the states.
    const most = view.rowHeight < 3 ? 0 : Math.max(300, view.height * 1.5);
    const count = shown.length;
    const marked = shown.filter((i) => view.isOfChosenLine(i));
    if (shown.length > most) shown = marked.length > 0 ? marked : shown.filter((i) => !arrows.of_collective[i]);
    if (shown.length > most) shown = [];
    this.arrows = shown;
    this.marked = shown.length > 0 ? marked : [];
    if (shown.length > 0) this.notes.push(counted(shown.length, 'message') + (marked.length > 0 ? `, ${marked.length} marked` : ''));
    if (shown.length < count)
      this.notes.push(`zoom in${this.exactness === 'all' ? '' : ' on the exact part'} to see ${shown.length > 0 ? 'all ' : ''}messages`);

    const ink = colour('text');
    const faintness = marked.length > 0 ? 0.4 : 1;
    for (const i of shown) this.strokeArrow(i, ink, 1, faintness * (arrows.of_collective[i] ? 0.3 : 0.7));
    for (const i of this.marked) this.drawArrow(i, 'mark', 1.2);
  }

  drawArrow(i, ink, lineWidth) { this.strokeArrow(i, colour(ink), lineWidth, 1); }

  strokeArrow(i, style, lineWidth, opacity) {
    const {context} = this;
    const [x0, y0, x1, y1] = this.view.endsOf(i);
    const angle = Math.atan2(y1 - y0, x1 - x0);
    const head = 5 + 2 * lineWidth;
    context.strokeStyle = context.fillStyle = style;
    context.lineWidth = lineWidth;
    context.globalAlpha = opacity;
    context.beginPath();
    context.moveTo(x0, y0);
    context.lineTo(x1, y1);
    context.stroke();
    context.beginPath();
    context.moveTo(x1, y1);
    for (const side of [-0.4, 0.4]) context.lineTo(x1 - head * Math.cos(angle + side), y1 - head * Math.sin(angle + side));
    context.fill();
    context.globalAlpha = 1;
  }

  drawStays(stays, areJoined, ink, lineWidth) {
    const {context, view} = this;
    context.beginPath();
    for (const {rank, begin, end} of stays) {
      context[areJoined ? 'lineTo' : 'moveTo'](view.x(begin), view.middleOf(rank));
      context.lineTo(view.x(end), view.middleOf(rank));
    }
    context.strokeStyle = colour(ink);
    context.lineJoin = 'round';
    context.lineWidth = view.rowHeight < 6 ? 1 : lineWidth;
    context.stroke();
  }

  drawPath() {
    const {view} = this;
    const {path} = this.data;
    const first = Math.max(0, search(0, path.rank.length, (i) => path.end[i] >= view.begin) - 1);
    const last = Math.min(path.rank.length, search(0, path.rank.length, (i) => path.begin[i] > view.end) + 1);
    if (last - first > view.width / 6) {
      this.notes.push('zoom in to see the critical path');
      return;
    }
    if (!path.whole) this.notes.push('only the longer parts of the critical path');
    const stayAt = (i) => ({rank: path.rank[i], begin: path.begin[i], end: path.end[i]});
    this.drawStays(Array.from({length: last - first}, (_, i) => stayAt(first + i)), path.whole, 'text', 2.5);
  }

  drawChosen({rank, begin, end, wait, chain, late_work: lateWork}) {
    const {view} = this;
    if (view.chosenArrow >= 0) this.drawArrow(view.chosenArrow, 'mark', 3);
    if (chain.length > 0) this.drawStays([...chain, {rank, begin: end, end}], true, 'mark', 3);
    if (lateWork && view.shows(lateWork.rank)) this.frameOf(lateWork.rank, 1, lateWork.begin, lateWork.end, 'mark', 3);
    if (wait !== null && view.shows(rank)) this.frameOf(rank, 1, begin, end, 'text', 3);
  }

  // The keyboard's.
  drawCursor() {
    const {context, view} = this;
    if (!view.canvas.matches(':focus-visible')) return;
    context.lineWidth = 2;
    context.strokeStyle = colour('text');
    context.fillStyle = colour('card');
    context.beginPath();
    context.arc(view.x(view.middle), view.middleOf(view.cursorRank), 4, 0, 2 * Math.PI);
    context.fill();
    context.stroke();
  }
}
