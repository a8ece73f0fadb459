// Drawing data on the main chart.

const SPRAY_RADIUS_PX = 22;
const ERASER_RADIUS_PX = 20;

/** The drawing toolbar and surface. It sends all of its points to the server at the end of each stroke. */
class Sketchpad {
  /**
   * @param {Player} player
   * @param {object} options The "sketch" entry of the player's data. A point is [x, y, class index].
   */
  constructor(player, options) {
    Object.assign(this, { player, options, points: options.points, undoStack: [], classIndex: 0 });
    this.toolbar = createElement("div", "toolbar", null, { role: "toolbar", ariaLabel: strings.drawingToolbar });
    const tools = options.histogram ? ["draw", "erase"] : ["point", "spray", "erase"];
    this.addToggleGroup(tools.map((tool) => strings[tool]), (index) => (this.tool = tools[index]));
    const classButtons = this.addToggleGroup(options.classes, (index) => (this.classIndex = index));
    classButtons.forEach((button, index) => button.style.setProperty("--swatch", options.colours[index]));
    createElement("button", "", this.toolbar, { textContent: strings.undo, onclick: () => this.undoEdit() });
    createElement("button", "", this.toolbar, { textContent: strings.clear, onclick: () => this.applyEdit(() => (this.points = [])) });
    createElement("span", "hint", this.toolbar, { textContent: strings.drawingHint });
    this.surface = createElement("div", "surface", null, { tabIndex: 0, role: "application", ariaLabel: strings.drawingArea });
    this.addListeners();
  }

  addToggleGroup(labels, onSelect) {
    const group = createElement("span", "group", this.toolbar);
    const buttons = labels.map((textContent) => createElement("button", "", group, { textContent }));
    buttons.forEach((button, index) => (button.onclick = () => {
      buttons.forEach((other) => (other.ariaPressed = other === button));
      onSelect(index);
    }));
    buttons[0]?.click();
    return buttons;
  }

  attachToPlot(plot) {
    this.plot = plot;
    plot.body.append(this.surface);
  }

  remove() {
    if (this.plot) this.plot.overlayMarks = [];
    this.toolbar.remove();
    this.surface.remove();
  }

  addListeners() {
    const applyAtPointer = ({ clientX, clientY }) => {
      const { left, top } = this.plot.canvas.getBoundingClientRect();
      this.applyTool(clientX - left, clientY - top);
    };
    this.surface.onpointerdown = (event) => {
      this.surface.setPointerCapture(event.pointerId);
      this.beginEdit();
      applyAtPointer(event);
      this.isPointerDown = true;
    };
    this.surface.onpointermove = (event) => {
      if (this.isPointerDown) applyAtPointer(event);
    };
    this.surface.onpointerup = this.surface.onpointercancel = () => {
      if (this.isPointerDown) this.commitEdit();
      this.isPointerDown = false;
    };
    this.surface.onkeydown = (event) => {
      const offset = ARROW_KEY_OFFSETS[event.key];
      if (!offset && event.key !== "Enter") return;
      event.preventDefault();
      event.stopPropagation();
      const { width, height } = this.plot.getViewport().box;
      this.cursor ??= [width / 2, height / 2];
      if (offset) this.cursor = this.cursor.map((coordinate, i) => clamp(coordinate + 12 * offset[i], 0, [width, height][i]));
      else this.applyEdit(() => this.applyTool(...this.cursor));
      this.drawPreview();
    };
    this.surface.onblur = () => {
      this.cursor = null;
      this.drawPreview();
    };
  }

  applyTool(pixelX, pixelY) {
    const { toData, toPixelX, toPixelY } = this.plot.getViewport();
    const { x: xAxis, y: yAxis, histogram, maxPoints } = this.options;
    if (histogram) {
      const [x, y] = toData(pixelX, pixelY);
      const bin = Math.round(x);
      const height = this.tool === "erase" ? 0 : Math.round(Math.min(y, yAxis.high));
      // A fast drag skips bins, so every bin since the previous event is set.
      const [firstBin, lastBin] = [this.previousPosition ?? bin, bin].sort((a, b) => a - b);
      this.points = this.points.filter(([other]) => other < firstBin || other > lastBin);
      for (let i = Math.max(firstBin, 0); i <= Math.min(lastBin, xAxis.high) && height > 0; i++) this.points.push([i, height, 0]);
      this.previousPosition = bin;
    } else if (this.tool === "erase") {
      this.points = this.points.filter(([x, y]) => Math.hypot(toPixelX(x) - pixelX, toPixelY(y) - pixelY) > ERASER_RADIUS_PX);
    } else if (!this.previousPosition || Math.hypot(pixelX - this.previousPosition[0], pixelY - this.previousPosition[1]) > 10) {
      const isSpray = this.tool === "spray";
      const sampleOffset = () => (isSpray ? SPRAY_RADIUS_PX * (Math.random() + Math.random() + Math.random() - 1.5) : 0);
      const newPoints = Array.from({ length: isSpray ? 8 : 1 }, () => toData(pixelX + sampleOffset(), pixelY + sampleOffset()))
        .filter(([x, y]) => x >= xAxis.low && x <= xAxis.high && y >= yAxis.low && y <= yAxis.high);
      this.points = [...this.points, ...newPoints.map(([x, y]) => [x, y, this.classIndex])].slice(0, maxPoints);
      this.previousPosition = [pixelX, pixelY];
    }
    this.setDirty(true);
  }

  beginEdit() {
    this.undoStack.push(this.points);
    this.previousPosition = null;
  }

  applyEdit(changePoints) {
    this.beginEdit();
    changePoints();
    this.commitEdit();
  }

  undoEdit() {
    this.points = this.undoStack.pop() ?? this.points;
    this.commitEdit();
  }

  commitEdit() {
    this.undoStack = this.undoStack.slice(-100);
    this.setDirty(true);
    this.player.sendEvent({ points: this.points });
  }

  // The drawing is dirty while it has edits that the run's frames do not show.
  setDirty(isDirty) {
    this.isDirty = isDirty;
    this.drawPreview();
  }

  drawPreview() {
    if (!this.plot?.axes._fullLayout) return;
    const [x, y, classIndices] = [0, 1, 2].map((field) => this.points.map((point) => point[field]));
    const colour = this.options.classes.length ? classIndices : "muted";
    const drawing = this.options.histogram
      ? { kind: "Bars", x0: x.map((bin) => bin - 0.45), x1: x.map((bin) => bin + 0.45), y0: y.map(() => 0), y1: y, colour }
      : { kind: "Dots", x, y, colour, shape: classIndices, size: 7 };
    const marks = this.isDirty || !this.player.client?.layout ? [{ ...drawing, opacity: 0.8 }] : [];
    if (this.cursor) {
      const [cursorX, cursorY] = this.plot.getViewport().toData(...this.cursor);
      marks.push({ kind: "Dots", x: [cursorX], y: [cursorY], colour: "ink", shape: 5, size: 14, opacity: 1, hollow: true });
    }
    this.plot.overlayMarks = marks;
    this.plot.drawMarks();
  }
}
