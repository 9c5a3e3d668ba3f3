// The matrix of traffic: senders down, receivers across.

const MATRIX_MARGIN = {left: 60, top: 40, bottom: 30};

class MatrixView {
  constructor(canvas, traffic) {
    this.canvas = canvas;
    this.block = traffic.ranks_per_cell;
    this.size = Math.ceil(report.ranks / this.block);
    this.cells = traffic.matrix;
    this.byPosition = new Map(this.cells.map((cell) => [`${cell.from / this.block},${cell.to / this.block}`, cell]));
    const largest = this.cells.reduce((best, cell) => cell.bytes > best.bytes ? cell : best, {from: 0, to: 0, bytes: -1});
    this.choose(largest.from / this.block, largest.to / this.block);

    byId('matrix-value').addEventListener('change', () => this.draw());
    canvas.addEventListener('pointermove', (event) => this.choose(
        Math.floor((event.offsetY - MATRIX_MARGIN.top) / this.side), Math.floor((event.offsetX - MATRIX_MARGIN.left) / this.side)));
    onKeys(canvas, {
      ArrowUp: () => this.choose(this.row - 1, this.column),
      ArrowDown: () => this.choose(this.row + 1, this.column),
      ArrowLeft: () => this.choose(this.row, this.column - 1),
      ArrowRight: () => this.choose(this.row, this.column + 1),
    });
  }

  get side() { return (this.canvas.clientHeight - MATRIX_MARGIN.top - MATRIX_MARGIN.bottom) / this.size; }

  choose(row, column) {
    [this.row, this.column] = [row, column].map((index) => clamp(index, 0, this.size - 1));
    const name = (index) => formatRanks(index * this.block, Math.min(report.ranks, (index + 1) * this.block));
    const cell = this.byPosition.get(`${this.row},${this.column}`);
    const amount = cell ? `${formatBytes(cell.bytes)} in ${counted(cell.messages, 'message')}` : 'nothing';
    byId('cell').textContent = `From ${name(this.row)}, to ${name(this.column)}: ${amount}`;
    this.draw();
  }

  draw() {
    const context = prepareCanvas(this.canvas);
    const {side} = this;
    const {left, top} = MATRIX_MARGIN;
    const extent = side * this.size;
    const key = byId('matrix-value').value;
    const most = this.cells.reduce((largest, cell) => Math.max(largest, cell[key]), 0);
    // Any traffic at all is visible.
    const opacity = (share) => 0.15 + 0.85 * share;

    context.fillStyle = colour('page');
    context.fillRect(left, top, extent, extent);
    context.fillStyle = colour('transfer');
    const edge = (index) => Math.round(index * side);
    const gap = side >= 8 ? 1 : 0;
    for (const cell of this.cells) {
      const [row, column] = [cell.from / this.block, cell.to / this.block];
      context.globalAlpha = opacity(cell[key] / most || 0);
      context.fillRect(left + edge(column), top + edge(row), edge(column + 1) - edge(column) - gap, edge(row + 1) - edge(row) - gap);
    }
    for (let x = 0; x < 120; ++x) {
      context.globalAlpha = opacity(x / 119);
      context.fillRect(Math.round(left + extent / 2) - 60 + x, top + extent + 12, 1, 10);
    }
    context.globalAlpha = 1;
    context.strokeStyle = colour('text');
    context.lineWidth = 1.5;
    context.strokeRect(left + this.column * side, top + this.row * side, side - gap, side - gap);

    context.fillStyle = colour('quiet');
    context.fillText(key === 'bytes' ? formatBytes(most) : formatCount(most), left + extent / 2 + 66, top + extent + 18);
    context.textAlign = 'right';
    context.fillText('little', left + extent / 2 - 66, top + extent + 18);
    this.drawAxes(context, extent);
  }

  drawAxes(context, extent) {
    const {left, top} = MATRIX_MARGIN;
    const perRank = this.side / this.block;
    const every = Math.max(1, roundStep((12 + 8 * String(report.ranks).length) / perRank));
    for (let rank = 0; rank < report.ranks; rank += every) {
      context.textAlign = 'right';
      context.fillText(rank, left - 6, top + (rank + 0.5) * perRank, left - 22);
      context.textAlign = 'center';
      context.fillText(rank, left + (rank + 0.5) * perRank, top - 10);
    }
    context.fillText('to rank', left + extent / 2, 8);
    context.rotate(-Math.PI / 2);
    context.fillText('from rank', -top - extent / 2, 8);
  }
}
