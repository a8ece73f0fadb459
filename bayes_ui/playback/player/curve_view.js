// The objective curve, with a cursor at the current frame.

const DASH_PATTERNS = [[], [7, 4], [2, 3], [8, 3, 2, 3]];
const FIRST_DRAW_DELAY_MS = 700; // a short run finishes within this delay, so its axes are set only once

const listPowersOfTen = (min, max) => Array.from({ length: max - min + 1 }, (_, i) => 10 ** (min + i));

// Returns [coordinate, label] pairs for the `values` inside the axis, at least 1 / `maxCount` of its range apart.
function selectTicks({ low, high }, values, toCoordinate, formatTick, maxCount) {
  const ticks = [];
  for (const value of values) {
    const coordinate = toCoordinate(value);
    const isTooClose = coordinate - ticks.at(-1)?.[0] < (high - low) / maxCount;
    if (coordinate >= low && coordinate <= high && !isTooClose) ticks.push([coordinate, formatTick(value)]);
  }
  return ticks;
}

/** Plots the `values` of the timelines of a `FrameClient` against iterations or compute time. */
class CurveView extends PlotView {
  constructor(player) {
    super(player);
    this.root.classList.add("curve");
  }

  setClient(client) {
    Object.assign(this, { client, lines: [], bounds: null, entryCount: -1 });
    this.title.textContent = client.layout.curve.title;
  }

  // Time and iterations use a log scale, because the objective changes most at the start. Other steps are linear.
  toCoordinate(value) {
    if (this.client.layout.usesComputeTime) return Math.log10(Math.max(value, 1e-5));
    return this.client.layout.curve.stepLabel ? value : Math.log10(1 + value);
  }

  updateLines() {
    const { tracks, layout, done, elapsedMs } = this.client;
    const entryCount = tracks.reduce((sum, track) => sum + track.timeline.length, 0);
    if (entryCount === this.entryCount || (!done && elapsedMs < FIRST_DRAW_DELAY_MS)) return;
    this.entryCount = entryCount;
    const linesByName = new Map();
    tracks.forEach(({ timeline }, track) => timeline.forEach((entry, index) => {
      for (const [name, value] of Object.entries(entry.values)) {
        if (!linesByName.has(name)) linesByName.set(name, { name, track, x: [], y: [], values: [], indices: [] });
        if (value === null || (layout.curve.log && value <= 0)) continue;
        const line = linesByName.get(name);
        line.x.push(this.toCoordinate(layout.usesComputeTime ? entry.seconds : entry.iteration));
        line.y.push(layout.curve.log ? Math.log10(value) : value);
        line.values.push(value);
        line.indices.push(index);
      }
    }));
    this.lines = [...linesByName.values()].map((line, index) => {
      const styleIndex = (tracks.length > 1 ? line.track : index) % 4;
      return { ...line, colour: layout.lineColours[styleIndex], dashPattern: DASH_PATTERNS[styleIndex] };
    });
    this.updateAxes();
  }

  // The axes change only when the lines exceed `bounds`, which are padded while the run continues.
  updateAxes() {
    const { layout: { curve, usesComputeTime }, done } = this.client;
    const xs = this.lines.flatMap((line) => line.x);
    const ys = this.lines.flatMap((line) => line.y);
    if (!ys.length) [xs, ys].forEach((values) => values.push(0, 1));
    const [left, right, low, high] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
    const previous = this.bounds;
    if (previous && left >= previous.x.low && right <= previous.x.high && low >= previous.y.low && high <= previous.y.high) return;
    const isConstant = high - low <= Math.abs(high) * 1e-7; // otherwise the axis would magnify rounding errors
    const range = isConstant ? Math.abs(high) * 0.01 || 1 : high - low;
    const expectedRight = usesComputeTime || done ? right : this.toCoordinate(curve.maxIterations);
    const x = {
      title: usesComputeTime ? strings.computeTime : (curve.stepLabel ?? strings.iteration),
      low: usesComputeTime ? left - 0.05 : 0,
      high: Math.max(done || expectedRight > right ? expectedRight : right + 0.7, left + 0.3) + 0.04,
    };
    const y = {
      title: "",
      low: Math.min(low - range * (done ? 0.08 : 0.2), previous?.y.low ?? Infinity),
      high: Math.max(high + range * (done ? 0.1 : 0.5), previous?.y.high ?? -Infinity),
    };
    if (usesComputeTime || !curve.stepLabel) {
      const powers = usesComputeTime ? listPowersOfTen(-5, 5) : [0, ...listPowersOfTen(0, 6)];
      const values = x.high - x.low < 2.2 ? powers.flatMap((power) => [power, 2 * power, 5 * power]) : powers;
      const formatCount = (value) => value.toLocaleString("en", { notation: value < 1e4 ? "standard" : "compact" });
      x.ticks = selectTicks(x, values, (value) => this.toCoordinate(value), usesComputeTime ? formatSeconds : formatCount, 11);
    }
    if (curve.log) {
      const powers = listPowersOfTen(Math.floor(y.low), Math.ceil(y.high));
      const values = y.high - y.low > 2 ? powers : powers.flatMap((power) => [1, 2, 3, 5, 7].map((factor) => factor * power));
      const formatPower = (value) => (value > 1e-4 && value < 1e5 ? formatNumber(value) : value.toExponential(0));
      y.ticks = selectTicks(y, values, Math.log10, formatPower, 4);
      if (!y.ticks.length) y.ticks = [[high, formatNumber(10 ** high)]];
    }
    this.bounds = { x, y };
    const legend = this.lines.length > 1 ? this.lines.map((line) => ({ ...line, text: line.name, symbol: "line" })) : [];
    this.setPanel({ x, y, legend }, curve.title);
    this.resize();
  }

  resize() {
    if (this.bounds) super.resize();
  }

  moveCursor({ time, frameIndices }) {
    this.updateLines();
    if (!this.bounds) return this.setContent([]);
    const cursorX = this.toCoordinate(time);
    const marks = [{ kind: "Line", x: [cursorX, cursorX], y: [this.bounds.y.low, this.bounds.y.high], colour: "muted", width: 1 }];
    const valueLabels = [];
    for (const { x, y, values, indices, track, colour, dashPattern } of this.lines) {
      const count = indices.findLastIndex((index) => index <= frameIndices[track]) + 1;
      marks.push({ kind: "Line", x, y, colour, dashPattern, width: 1.5, opacity: 0.3 });
      if (!count) continue;
      marks.push({ kind: "Line", x: x.slice(0, count), y: y.slice(0, count), colour, dashPattern, width: 2.2, opacity: 1 });
      marks.push({ kind: "Dots", x: [x[count - 1]], y: [y[count - 1]], colour, size: 8, shape: 0, opacity: 1 });
      valueLabels.push(formatNumber(values[count - 1]));
    }
    this.detail.textContent = valueLabels.join(" · ");
    this.setContent(marks);
  }
}
