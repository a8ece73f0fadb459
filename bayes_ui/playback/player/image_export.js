// Converts a panel to a Plotly figure, so that an exported PNG or SVG has every mark on the canvas.

const escapePlotlyText = (text) => text.replace(/[&<>$%]/g, (character) => `&#${character.charCodeAt(0)};`);
const listColours = (mark, theme) => Array.from(mark.x ?? mark.x0, (_, i) => theme.getCssColour(mark.colour, i, mark.opacity));
const getDashStyle = ({ dashPattern, dashed }) => dashPattern?.map((length) => `${length}px`).join(",") || (dashed ? "dash" : "solid");

// By the mark's `kind`. `buildPlotlyFigure` adds `x` and `y` to a trace that does not set them.
const TRACE_BUILDERS = {
  Dots: (mark, theme) => ({
    mode: "markers",
    marker: {
      size: mark.size,
      color: listColours(mark, theme),
      symbol: Array.from(mark.x, (_, i) => theme.getShape(mark.shape, i) + (mark.hollow ? "-open" : "")),
    },
  }),
  Line: (mark, theme) => ({
    mode: "lines",
    line: { width: mark.width, color: theme.getCssColour(mark.colour, 0, mark.opacity), dash: getDashStyle(mark) },
    ...(mark.fill && { fill: "toself", fillcolor: theme.getCssColour(mark.colour, 0, mark.fill) }),
  }),
  Bars: (mark, theme) => ({
    type: "bar",
    x: Array.from(mark.x0, (x0, i) => (x0 + mark.x1[i]) / 2),
    width: Array.from(mark.x0, (x0, i) => Math.abs(mark.x1[i] - x0)),
    base: [...mark.y0],
    y: Array.from(mark.y0, (y0, i) => mark.y1[i] - y0),
    marker: { color: listColours(mark, theme) },
  }),
  Labels: (mark, theme) => ({
    mode: "text",
    text: mark.text.map(escapePlotlyText),
    textposition: `middle ${{ left: "right", right: "left" }[mark.align] ?? "center"}`,
    textfont: { size: mark.size, color: listColours(mark, theme) },
  }),
};

function buildLegendTrace(entry, theme) {
  const color = theme.getCssColour(entry.colour);
  const symbol = theme.getShape(entry.shape ?? 0) + (entry.symbol === "ring" ? "-open" : "");
  const line = { color, dash: getDashStyle({ ...entry, dashed: entry.symbol === "dashes" }) };
  const mode = entry.symbol === "dot" || entry.symbol === "ring" ? "markers" : "lines";
  return { x: [null], y: [null], name: escapePlotlyText(entry.text), showlegend: true, mode, line, marker: { color, symbol, size: 9 } };
}

function buildPlotlyFigure(title, layout, marks, legend, theme) {
  const images = marks.filter((mark) => mark.kind === "Image").map((mark) => ({
    source: convertImageToCanvas(mark).toDataURL(),
    xref: "x", yref: "y", x: mark.x0, y: mark.y1, sizex: mark.x1 - mark.x0, sizey: mark.y1 - mark.y0,
    sizing: "stretch",
    layer: "below",
  }));
  const traces = marks.filter((mark) => TRACE_BUILDERS[mark.kind])
    .map((mark) => ({ x: [...(mark.x ?? [])], y: [...(mark.y ?? [])], ...TRACE_BUILDERS[mark.kind](mark, theme), showlegend: false }));
  return {
    data: [...traces, ...legend.map((entry) => buildLegendTrace(entry, theme))],
    layout: {
      ...layout,
      images,
      title: { text: escapePlotlyText(title), x: 0.02 },
      barmode: "overlay",
      showlegend: legend.length > 0,
      paper_bgcolor: theme.getCssColour("paper"),
      margin: { l: 70, r: 20, t: 50, b: 55 },
    },
  };
}

function downloadImage(Plotly, figure, format, width, height) {
  const size = { width: Math.max(width, 900), height: Math.max(height, 560), scale: format === "png" ? 2 : 1 };
  return Plotly.downloadImage(figure, { format, filename: "bayescope", ...size });
}
