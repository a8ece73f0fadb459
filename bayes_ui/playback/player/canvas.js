// Draws the marks of `rendering/marks.py` on a canvas. A `viewport` maps data coordinates to pixels and has the theme.

const MARKER_VERTICES = {
  "triangle-up": [[0, -1.3], [1.2, 0.85], [-1.2, 0.85]],
  "triangle-down": [[0, 1.3], [1.2, -0.85], [-1.2, -0.85]],
  square: [[-0.88, -0.88], [0.88, -0.88], [0.88, 0.88], [-0.88, 0.88]],
  diamond: [[0, -1.25], [1.25, 0], [0, 1.25], [-1.25, 0]],
  cross: [[-0.4, -1.2], [0.4, -1.2], [0.4, -0.4], [1.2, -0.4], [1.2, 0.4], [0.4, 0.4], [0.4, 1.2], [-0.4, 1.2],
    [-0.4, 0.4], [-1.2, 0.4], [-1.2, -0.4], [-0.4, -0.4]],
};
MARKER_VERTICES.x = MARKER_VERTICES.cross.map(([x, y]) => [(x - y) * Math.SQRT1_2, (x + y) * Math.SQRT1_2]);
const MAX_PATH_MARKERS = 400; // more markers are blitted as sprites, which is much faster than drawing paths
const BADGE_DIAMETER_PX = 22;
const spriteCache = new Map();

const isArray = (value) => typeof value === "object";
const getContext = (canvas) => canvas.getContext("2d", { willReadFrequently: true });
const parseHexColour = (hex) => [1, 3, 5].map((offset) => parseInt(hex.slice(offset, offset + 2), 16));

/** Resolves the colours and shapes of marks. `index` selects one element of a per-point array. */
class Theme {
  /**
   * @param {HTMLElement} element Its computed style gives the foreground, background, font and scale.
   * @param {{colours: string[], shapes: string[]}} palette Hex colours and Plotly symbol names.
   */
  constructor(element, { colours, shapes }) {
    const style = getComputedStyle(element);
    const context = getContext(new OffscreenCanvas(1, 1));
    const [ink, paper] = [style.color, style.backgroundColor].map((colour) => {
      context.fillStyle = colour;
      context.fillRect(0, 0, 1, 1);
      return [...context.getImageData(0, 0, 1, 1).data.slice(0, 3)];
    });
    const blend = (weight) => ink.map((channel, i) => Math.round(weight * channel + (1 - weight) * paper[i]));
    this.namedColours = { ink, paper, muted: blend(0.45), grid: blend(0.09), text: blend(0.8) };
    Object.assign(this, { palette: colours.map(parseHexColour), shapes, font: style.fontFamily });
    this.scale = Number(style.getPropertyValue("--scale")) || 1;
    this.signature = `${ink} ${paper} ${this.scale}`;
  }

  getRgb(colour, index = 0) {
    if (isArray(colour)) {
      return colour.dimensions?.length === 2 ? colour.subarray(3 * index, 3 * index + 3) : this.getRgb(colour[index]);
    }
    if (typeof colour === "string") return this.namedColours[colour] ?? parseHexColour(colour);
    return colour < 0 ? this.namedColours.muted : this.palette[colour % this.palette.length];
  }

  getCssColour(colour, index = 0, opacity = 1) {
    return `rgba(${this.getRgb(colour, index).join(",")},${opacity})`;
  }

  getShape(shape, index = 0) {
    return this.shapes[Math.max(isArray(shape) ? shape[index] : shape, 0) % this.shapes.length];
  }
}

function drawMarker(context, shape, x, y, radius, isHollow) {
  context.beginPath();
  if (MARKER_VERTICES[shape]) MARKER_VERTICES[shape].forEach(([dx, dy]) => context.lineTo(x + dx * radius, y + dy * radius));
  else context.arc(x, y, radius, 0, 2 * Math.PI);
  context.closePath();
  if (isHollow) context.stroke();
  else context.fill();
}

// Returns the pixels of one marker as flattened (dx, dy, alpha) triples.
function getSprite(shape, radius, strokeWidth) {
  const key = `${shape} ${radius} ${strokeWidth}`;
  if (!spriteCache.has(key)) {
    const centre = Math.ceil(1.4 * radius + strokeWidth);
    const size = 2 * centre + 1;
    const context = getContext(new OffscreenCanvas(size, size));
    context.lineWidth = strokeWidth;
    drawMarker(context, shape, centre + 0.5, centre + 0.5, radius, strokeWidth > 0);
    const pixels = context.getImageData(0, 0, size, size).data;
    const triples = [];
    for (let i = 0; i < size * size; i++) {
      if (pixels[4 * i + 3] > 16) triples.push((i % size) - centre, Math.floor(i / size) - centre, pixels[4 * i + 3]);
    }
    spriteCache.set(key, Int16Array.from(triples));
  }
  return spriteCache.get(key);
}

function blitMarkers(context, mark, viewport, radius, strokeWidth) {
  const { width, height } = context.canvas;
  const { theme, pixelRatio } = viewport;
  const image = context.getImageData(0, 0, width, height);
  const pixels = image.data;
  const sprites = theme.shapes.map((shape) => getSprite(shape, radius * pixelRatio, strokeWidth * pixelRatio));
  const hasRgbRows = mark.colour.dimensions?.length === 2;
  for (let i = 0; i < mark.x.length; i++) {
    const x = Math.floor(viewport.toPixelX(mark.x[i]) * pixelRatio);
    const y = Math.floor(viewport.toPixelY(mark.y[i]) * pixelRatio);
    if (!(x > -20 && x < width + 20 && y > -20 && y < height + 20)) continue;
    const rgb = hasRgbRows ? mark.colour : theme.getRgb(mark.colour, i);
    const rgbOffset = hasRgbRows ? 3 * i : 0;
    const red = rgb[rgbOffset], green = rgb[rgbOffset + 1], blue = rgb[rgbOffset + 2];
    const sprite = sprites[Math.max(isArray(mark.shape) ? mark.shape[i] : mark.shape, 0) % sprites.length];
    for (let j = 0; j < sprite.length; j += 3) {
      const column = x + sprite[j], row = y + sprite[j + 1];
      if (column < 0 || column >= width || row < 0 || row >= height) continue;
      const offset = 4 * (row * width + column);
      const sourceAlpha = sprite[j + 2] * mark.opacity;
      const alpha = sourceAlpha + pixels[offset + 3] * (1 - sourceAlpha / 255);
      const weight = sourceAlpha / alpha;
      pixels[offset] += (red - pixels[offset]) * weight;
      pixels[offset + 1] += (green - pixels[offset + 1]) * weight;
      pixels[offset + 2] += (blue - pixels[offset + 2]) * weight;
      pixels[offset + 3] = alpha;
    }
  }
  context.putImageData(image, 0, 0);
}

// Converts an `Image` mark to a canvas, with row 0 at the bottom.
function convertImageToCanvas({ pixels }) {
  const [height, width] = pixels.dimensions;
  const image = new ImageData(width, height);
  for (let row = 0; row < height; row++) {
    image.data.set(pixels.subarray(4 * width * row, 4 * width * (row + 1)), 4 * width * (height - 1 - row));
  }
  const canvas = createElement("canvas", "", null, { width, height });
  getContext(canvas).putImageData(image, 0, 0);
  return canvas;
}

// Converts a `Badges` mark to `Dots` and `Labels`. A badge that would overlap another is moved to the right.
function expandBadges({ x, y, components }, viewport) {
  const minDistance = BADGE_DIAMETER_PX * viewport.theme.scale;
  const centres = Array.from(x, (_, i) => [viewport.toPixelX(x[i]), viewport.toPixelY(y[i])]);
  centres.toSorted(([a], [b]) => a - b).forEach((centre, index, sorted) => {
    for (const [otherX, otherY] of sorted.slice(0, index)) {
      const dy = Math.abs(otherY - centre[1]);
      if (dy < minDistance) centre[0] = Math.max(centre[0], otherX + Math.sqrt(minDistance ** 2 - dy ** 2));
    }
  });
  const disc = { kind: "Dots", x: centres.map((centre) => viewport.toData(...centre)[0]), y, shape: 0, opacity: 1 };
  return [
    { ...disc, colour: components, size: BADGE_DIAMETER_PX },
    { ...disc, colour: "paper", size: BADGE_DIAMETER_PX - 6 },
    { ...disc, kind: "Labels", text: Array.from(components, (k) => `${k + 1}`), colour: "ink", size: 12, align: "center" },
  ];
}

// By the mark's `kind`, which is its Python class name.
const MARK_RENDERERS = {
  Dots(context, mark, viewport) {
    const { theme, toPixelX, toPixelY } = viewport;
    const radius = (mark.size / 2) * theme.scale;
    const strokeWidth = mark.hollow ? 1.5 * theme.scale : 0;
    if (mark.x.length > MAX_PATH_MARKERS) return blitMarkers(context, mark, viewport, radius, strokeWidth);
    context.lineWidth = strokeWidth;
    for (let i = 0; i < mark.x.length; i++) {
      context.fillStyle = context.strokeStyle = theme.getCssColour(mark.colour, i, mark.opacity);
      drawMarker(context, theme.getShape(mark.shape, i), toPixelX(mark.x[i]), toPixelY(mark.y[i]), radius, mark.hollow);
    }
  },

  Line(context, mark, { theme, toPixelX, toPixelY }) {
    context.beginPath();
    let startsSubpath = true;
    for (let i = 0; i < mark.x.length; i++) {
      const x = toPixelX(mark.x[i] ?? NaN), y = toPixelY(mark.y[i] ?? NaN);
      const isMissing = !Number.isFinite(x + y);
      if (!isMissing) context[startsSubpath ? "moveTo" : "lineTo"](x, y);
      startsSubpath = isMissing;
    }
    if (mark.fill) {
      context.fillStyle = theme.getCssColour(mark.colour, 0, mark.fill);
      context.fill();
    }
    if (!mark.width) return;
    Object.assign(context, { lineWidth: mark.width * theme.scale, lineJoin: "round" });
    context.setLineDash((mark.dashPattern ?? (mark.dashed ? [6, 4] : [])).map((length) => length * theme.scale));
    context.strokeStyle = theme.getCssColour(mark.colour, 0, mark.opacity);
    context.stroke();
    context.setLineDash([]);
  },

  Bars(context, mark, { theme, toPixelX, toPixelY }) {
    for (let i = 0; i < mark.x0.length; i++) {
      const x = toPixelX(mark.x0[i]), y = toPixelY(mark.y0[i]);
      context.fillStyle = theme.getCssColour(mark.colour, i, mark.opacity);
      context.fillRect(x, y, toPixelX(mark.x1[i]) - x, toPixelY(mark.y1[i]) - y);
    }
  },

  Image(context, mark, { toPixelX, toPixelY }) {
    const x = toPixelX(mark.x0), y = toPixelY(mark.y1);
    context.imageSmoothingEnabled = mark.smooth;
    context.drawImage(convertImageToCanvas(mark), x, y, toPixelX(mark.x1) - x, toPixelY(mark.y0) - y);
  },

  Labels(context, mark, { theme, toPixelX, toPixelY }) {
    Object.assign(context, { textAlign: mark.align, textBaseline: "middle", lineWidth: 3, lineJoin: "round" });
    context.font = `600 ${mark.size * theme.scale}px ${theme.font}`;
    context.strokeStyle = theme.getCssColour("paper", 0, 0.85);
    mark.text.forEach((text, i) => {
      context.fillStyle = theme.getCssColour(mark.colour, i);
      context.strokeText(text, toPixelX(mark.x[i]), toPixelY(mark.y[i]));
      context.fillText(text, toPixelX(mark.x[i]), toPixelY(mark.y[i]));
    });
  },
};
