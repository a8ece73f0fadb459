// Helpers shared by the player's scripts.

// The table from Python's `build_strings`. The constructor of `Player` fills it.
const strings = {};
const ARROW_KEY_OFFSETS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const clamp = (value, min, max) => Math.max(Math.min(value, max), min);
const formatString = (template, ...values) => template.replace(/\{(\d)\}/g, (_, index) => values[index]);

function formatSeconds(seconds) {
  const [template, value] = seconds < 1 ? [strings.milliseconds, 1000 * seconds] : [strings.seconds, seconds];
  return formatString(template, Number(value.toPrecision(3)));
}

function formatNumber(value) {
  const options = Math.abs(value) >= 1000 ? { maximumFractionDigits: 1 } : { maximumSignificantDigits: 4 };
  return value.toLocaleString("en", options).replace("-", "−");
}

function createElement(tag, className, parent = null, properties = {}) {
  const element = Object.assign(document.createElement(tag), { className }, properties);
  parent?.append(element);
  return element;
}
