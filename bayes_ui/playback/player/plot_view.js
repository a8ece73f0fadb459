// The base class of panels, and the panel with axes.

/** A titled panel with export buttons. A subclass defines `setContent(content)` and `buildFigure()`. */
class PanelView {
  constructor(player) {
    this.player = player;
    this.root = createElement("figure", "panel");
    const caption = createElement("figcaption", "", this.root);
    this.title = createElement("span", "title", caption);
    this.detail = createElement("span", "detail", caption);
    const buttons = createElement("span", "export-buttons", caption);
    for (const name of ["PNG", "SVG"]) {
      const onclick = () => downloadImage(player.Plotly, this.buildFigure(), name.toLowerCase(), ...this.getImageSize());
      createElement("button", "", buttons, { textContent: name, title: formatString(strings.savePanel, name), onclick });
    }
    this.body = createElement("div", "body", this.root);
  }

  setPanel(panel, title) {
    this.panel = panel;
    this.title.textContent = this.title.title = title;
  }

  getImageSize() {
    return [this.body.clientWidth, this.body.clientHeight];
  }

  resize() {}

  remove() {
    this.root.remove();
  }
}

/** The view of a `Plot`. Plotly draws the axes and handles zoom; the marks are drawn on a canvas above them. */
class PlotView extends PanelView {
  marks = [];
  overlayMarks = [];

  constructor(player) {
    super(player);
    this.axes = createElement("div", "axes", this.body);
    this.canvas = createElement("canvas", "", this.body, { role: "img" });
    this.context = getContext(this.canvas);
    this.legend = createElement("div", "legend", this.root);
  }

  setPanel(panel, title) {
    super.setPanel(panel, title);
    this.canvas.ariaLabel = title;
    this.legend.replaceChildren(...panel.legend.map((entry) => createLegendEntry(entry, this.player.theme)));
  }

  buildPlotlyLayout() {
    const { theme } = this.player;
    const { x, y, square } = this.panel;
    const [xaxis, yaxis] = [x, y].map(({ title, low, high, ticks }) => ({
      title: { text: escapePlotlyText(title), standoff: 4 },
      range: [low, high],
      type: "linear",
      visible: ticks?.length !== 0,
      gridcolor: theme.getCssColour("grid"),
      zeroline: false,
      ticklabelstandoff: 3,
      exponentformat: Math.max(-low, high) >= 1e7 || high - low < 1e-3 ? "e" : "none",
      separatethousands: Math.max(-low, high) >= 1e4,
      ...(ticks && { tickvals: ticks.map(([value]) => value), ticktext: ticks.map(([, text]) => escapePlotlyText(text)) }),
    }));
    const left = yaxis.visible ? estimateTickWidth(y) + (y.title ? 22 : 0) : 2;
    const bottom = xaxis.visible ? (x.title ? 38 : 22) : 2;
    return {
      xaxis,
      yaxis: { ...yaxis, ...(square && { scaleanchor: "x" }) },
      margin: { l: left * theme.scale, r: 12 * theme.scale, t: 4 * theme.scale, b: bottom * theme.scale },
      font: { family: theme.font, size: 12 * theme.scale, color: theme.getCssColour("text") },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      showlegend: false,
      hovermode: false,
    };
  }

  // Plotly is slow, so it is called only when the axes or the size have changed.
  resize() {
    const [width, height] = this.getImageSize();
    if (!width || !height) return;
    const layout = { ...this.buildPlotlyLayout(), width, height, uirevision: JSON.stringify([this.panel.x, this.panel.y]) };
    const signature = JSON.stringify(layout);
    if (signature === this.signature) return;
    const isFirstLayout = !this.signature;
    this.signature = signature;
    this.player.Plotly.react(this.axes, [], layout, { displayModeBar: false, doubleClick: false, showTips: false });
    if (isFirstLayout) this.addZoomListeners();
    this.drawMarks();
  }

  addZoomListeners() {
    const resetButton = createElement("button", "reset-zoom", this.body, { textContent: strings.resetZoom, hidden: true });
    this.axes.on("plotly_relayout", (changes) => {
      resetButton.hidden = !Object.keys(changes).some((name) => name.includes("range["));
      this.drawMarks();
    });
    resetButton.onclick = this.axes.ondblclick = () => {
      const { x, y } = this.panel;
      this.player.Plotly.relayout(this.axes, { "xaxis.range": [x.low, x.high], "yaxis.range": [y.low, y.high] });
    };
    this.axes.on("plotly_doubleclick", resetButton.onclick);
  }

  getViewport() {
    const { xaxis, yaxis } = this.axes._fullLayout;
    const [width, height] = [xaxis._length, yaxis._length];
    const [[left, right], [bottom, top]] = [xaxis.range, yaxis.range];
    const [scaleX, scaleY] = [width / (right - left), height / (top - bottom)];
    return {
      theme: this.player.theme,
      pixelRatio: window.devicePixelRatio,
      box: { left: xaxis._offset, top: yaxis._offset, width, height },
      toPixelX: (x) => (x - left) * scaleX,
      toPixelY: (y) => (top - y) * scaleY,
      toData: (pixelX, pixelY) => [left + pixelX / scaleX, top - pixelY / scaleY],
    };
  }

  setContent(marks) {
    this.marks = marks;
    this.drawMarks();
  }

  expandMarks(viewport) {
    return this.marks.flatMap((mark) => (mark.kind === "Badges" ? expandBadges(mark, viewport) : mark));
  }

  drawMarks() {
    if (!this.axes._fullLayout?.xaxis) return;
    const viewport = this.getViewport();
    const { box, pixelRatio } = viewport;
    const [width, height] = [box.width, box.height].map((length) => Math.max(Math.round(length * pixelRatio), 1));
    if (this.canvas.width !== width || this.canvas.height !== height) Object.assign(this.canvas, { width, height });
    for (const [property, length] of Object.entries(box)) this.canvas.style[property] = `${length}px`;
    this.context.setTransform(pixelRatio, 0, 0, pixelRatio, 0, 0);
    this.context.clearRect(0, 0, width / pixelRatio + 1, height / pixelRatio + 1);
    for (const mark of [...this.expandMarks(viewport), ...this.overlayMarks]) MARK_RENDERERS[mark.kind](this.context, mark, viewport);
  }

  buildFigure() {
    const layout = this.buildPlotlyLayout();
    for (const axis of ["xaxis", "yaxis"]) layout[axis].range = [...this.axes._fullLayout[axis].range];
    return buildPlotlyFigure(this.title.textContent, layout, this.expandMarks(this.getViewport()), this.panel.legend, this.player.theme);
  }

  remove() {
    this.player.Plotly.purge(this.axes);
    super.remove();
  }
}

// Returns the width in pixels of the widest tick label. Plotly's automatic margins would shift after each measurement.
function estimateTickWidth({ low, high, ticks }) {
  const decimals = clamp(1 - Math.floor(Math.log10(high - low)), 0, 6);
  const formatTick = (value) => (Math.abs(value) < 1e7 ? value.toFixed(decimals) : "-1.0000e+10");
  const labels = ticks ? ticks.map(([, text]) => text) : [formatTick(low), formatTick(high)];
  const estimateWidth = (text) => [...text].reduce((sum, character) => sum + (character > "\u2e7f" ? 12 : 6.6), 0);
  return Math.min(14 + Math.max(...labels.map(estimateWidth)), 130);
}

function createLegendEntry(entry, theme) {
  const element = createElement("span", "legend-entry");
  const context = getContext(createElement("canvas", "", element, { width: 40, height: 28 }));
  context.scale(2, 2);
  const viewport = { theme: Object.assign(Object.create(theme), { scale: 1 }), toPixelX: (x) => x, toPixelY: (y) => y };
  if (entry.symbol === "dot" || entry.symbol === "ring") {
    MARK_RENDERERS.Dots(context, { ...entry, x: [12], y: [7], size: 9, opacity: 1, hollow: entry.symbol === "ring" }, viewport);
  } else {
    MARK_RENDERERS.Line(context, { ...entry, x: [1, 19], y: [7, 7], width: 2, dashed: entry.symbol === "dashes" }, viewport);
  }
  createElement("span", "", element, { textContent: entry.text });
  return element;
}
