// The playback buttons and their keyboard shortcuts.

// SVG paths, by the key of the button's label in `strings`.
const ICON_PATHS = {
  restart: "M6 5h2v14H6zM19 5v14L9 12z",
  stepBack: "M15.5 5 8 12l7.500 7 1.500-1.500L11 12l6-5.500z",
  play: "M8 5v14l11-7z",
  pause: "M7 5h4v14H7zM13 5h4v14h-4z",
  step: "M8.500 5 16 12l-7.500 7L7 17.500 13 12 7 6.500z",
  presenterMode: "M4 4h6v2H6v4H4zM14 4h6v6h-2V6h-4zM4 14h2v4h4v2H4zM18 14h2v6h-6v-2h4z",
};
const SPEEDS = [0.25, 0.5, 1, 2, 4, 8];
// The elements that handle every key, the navigation keys or the space key themselves.
const TEXT_INPUT_SELECTOR = "input:not([type=range]):not([type=checkbox]), textarea, select, [contenteditable], [role=combobox]";
const ARROW_TARGET_SELECTOR = "input[type=range], [role=slider], [role=tab], [role=radio], [role=menu], [role=listbox], .scrollable";
const SPACE_TARGET_SELECTOR = "button, a, summary, input[type=checkbox], [role=tab], [role=radio], [role=option]";

/** The transport bar of a `Player`. It listens for shortcuts on the whole document until it is removed. */
class Transport {
  constructor(player) {
    this.player = player;
    this.root = createElement("div", "transport", player.root, { role: "group", ariaLabel: strings.player });
    this.addButton("restart", "R", () => player.seekTo(0, true));
    this.addButton("stepBack", "←", () => player.stepBy(-1));
    this.playButton = this.addButton("pause", strings.spaceKey, () => player.togglePlayback());
    this.playButton.classList.add("main");
    this.addButton("step", "→", () => player.stepBy(1));
    this.scrubber = createElement("input", "", this.root, { type: "range", min: 0, max: 0, value: 0, ariaLabel: strings.iteration });
    this.scrubber.oninput = () => player.seekTo(Number(this.scrubber.value));
    this.positionLabel = createElement("span", "position-label", this.root);
    this.stopButton = createElement("button", "stop", this.root, { textContent: strings.stop, title: strings.stopHint, hidden: true });
    this.stopButton.onclick = () => player.client.cancelRuns();
    this.speedSelect = createElement("select", "", this.root, { title: strings.speedHint, ariaLabel: strings.speed });
    SPEEDS.forEach((speed) => this.speedSelect.add(new Option(`${speed}×`, speed, false, speed === 1)));
    this.presenterButton = this.addButton("presenterMode", "F", () => player.togglePresenterMode());
    document.addEventListener("keydown", this.handleKeyDown);
  }

  addButton(icon, shortcut, onclick) {
    const innerHTML = '<svg viewBox="0 0 24 24" aria-hidden="true"><path/></svg>';
    const button = createElement("button", "icon", this.root, { innerHTML, onclick });
    button.dataset.shortcut = shortcut;
    this.setIcon(button, icon);
    return button;
  }

  setIcon(button, icon) {
    if (button.ariaLabel === strings[icon]) return;
    Object.assign(button, { ariaLabel: strings[icon], title: `${strings[icon]} (${button.dataset.shortcut})` });
    button.querySelector("path").setAttribute("d", ICON_PATHS[icon]);
  }

  setState({ isPlaying, index, count, label }) {
    this.setIcon(this.playButton, isPlaying ? "pause" : "play");
    Object.assign(this.scrubber, { max: Math.max(count - 1, 0), value: index, ariaValueNow: index, ariaValueText: label });
    this.positionLabel.textContent = label;
  }

  changeSpeed(offset) {
    this.speedSelect.selectedIndex = clamp(this.speedSelect.selectedIndex + offset, 0, SPEEDS.length - 1);
  }

  handleKeyDown = (event) => {
    const { player } = this;
    const { key, target } = event;
    if (!this.root.clientWidth || target.closest?.(TEXT_INPUT_SELECTOR) || event.altKey) return;
    if (event.ctrlKey || event.metaKey) {
      if (key.toLowerCase() !== "z" || !player.sketchpad) return;
      event.preventDefault(); // otherwise the browser also undoes the last text input anywhere on the page
      return event.shiftKey || player.sketchpad.undoEdit();
    }
    if (/^(Arrow|Home|End|Page)/.test(key) && target.closest?.(ARROW_TARGET_SELECTOR)) return;
    if (key === " " && target.closest?.(SPACE_TARGET_SELECTOR)) return;
    const actions = {
      " ": () => player.togglePlayback(),
      ArrowRight: () => player.stepBy(1),
      ArrowLeft: () => player.stepBy(-1),
      Home: () => player.seekTo(0),
      End: () => player.seekTo(Infinity),
      r: () => player.seekTo(0, true),
      f: () => player.togglePresenterMode(),
      "+": () => this.changeSpeed(1),
      "=": () => this.changeSpeed(1),
      "-": () => this.changeSpeed(-1),
    };
    // A presentation remote sends PageDown and PageUp.
    if (player.isPresenting) Object.assign(actions, { PageDown: actions.ArrowRight, PageUp: actions.ArrowLeft, Escape: actions.f });
    const action = actions[key] ?? actions[key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    action();
  };

  remove() {
    document.removeEventListener("keydown", this.handleKeyDown);
  }
}
