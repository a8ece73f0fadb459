// The top-level class of the player.

const VIEW_CLASSES = { Plot: PlotView, Cards: CardsView, Passage: PassageView }; // by the panel's Python class name
const FRAME_RATE = { initial: 8, max: 20, halfSteps: 2 }; // frames per second, at speed 1
const NARROW_WIDTH_PX = 640; // below this width, the panels are stacked
const TIME_STEP_RATIO = 1.06; // between consecutive positions of a race on compute time
const STATUS_DELAY_MS = 400; // a run that finishes sooner never shows its progress or the Stop button

/** Schedules frames and passes their contents to the panels' views. It has no model-specific code. */
class Player {
  /**
   * @param {HTMLElement} parent
   * @param {object} Plotly
   * @param {Object<string, string>} translatedStrings The table from Python's `build_strings`.
   */
  constructor(parent, Plotly, translatedStrings) {
    Object.assign(strings, translatedStrings);
    Object.assign(this, { Plotly, views: [], positions: [], positionIndex: 0, isPlaying: true, options: {} });
    this.root = createElement("div", "bayescope-player", parent);
    this.transport = new Transport(this);
    this.legend = createElement("div", "legend", this.root);
    this.grid = createElement("div", "grid", this.root);
    this.updates = createElement("div", "updates", this.root);
    const footer = createElement("div", "footer", this.root);
    this.note = createElement("span", "note", footer);
    this.status = createElement("span", "status", footer);
    this.statusOverlay = createElement("div", "status-overlay", this.grid, { role: "status" });
    this.curve = new CurveView(this);
    this.resizeObserver = new ResizeObserver(() => this.refreshStyle());
    this.resizeObserver.observe(this.grid);
    this.root.onfullscreenchange = () => !document.fullscreenElement && this.isPresenting && this.togglePresenterMode();
    requestAnimationFrame(this.advancePlayback);
  }

  /**
   * @param {object} options The data from Python's `show_player`, or a report's `recording`. The position is kept
   *   while `options.run`, which identifies the runs, is unchanged.
   * @param {function(object): void} [sendEvent] Sends an event to the page's script, which then reruns.
   */
  load(options, sendEvent = () => {}) {
    const previousOptions = this.options;
    Object.assign(this, { options, sendEvent });
    this.root.hidden = !options.url && !options.recording && !options.sketch;
    if (Boolean(options.sketch) !== Boolean(this.sketchpad)) {
      this.sketchpad?.remove();
      this.sketchpad = options.sketch && new Sketchpad(this, options.sketch);
      if (this.sketchpad) this.grid.before(this.sketchpad.toolbar);
    }
    if (options.url !== previousOptions.url || options.recording || !this.client) {
      this.client?.close();
      this.root.classList.remove("no-frames");
      this.statusOverlay.textContent = this.status.textContent = "";
      this.positions = [];
      this.isNewRun ||= options.run !== previousOptions.run;
      this.client = options.url || options.recording ? new FrameClient(options, this) : null;
      if (options.recording) this.handleUpdate(this.client);
      if (!this.client || !this.layout) this.showEmptySketch();
    }
    this.refreshStyle();
  }

  handleSessionLoss() {
    this.status.textContent = strings.sessionLost;
    this.sendEvent({ sessionLost: Date.now() });
  }

  handleUpdate(client) {
    if (client !== this.client) return;
    this.root.classList.toggle("no-frames", client.done && !client.layout && !this.sketchpad);
    if (client.layout && client.layout !== this.layout) {
      if (this.isNewRun) Object.assign(this, { positionIndex: 0, isPlaying: true, isNewRun: false, nextFrameTime: 0 });
      this.applyLayout(client.layout);
      if (this.curve.client !== client) this.curve.setClient(client);
      this.sketchpad?.setDirty(this.sketchpad.isPointerDown);
    }
    if (client.done && !client.layout) {
      this.showEmptySketch();
      Object.assign(this.root.dataset, { run: this.options.run, done: true });
    }
    // The event reruns the page, which writes the last iteration to the URL.
    if (client.done && client.isStopped && this.stoppedRun !== this.options.run) {
      this.stoppedRun = this.options.run;
      this.sendEvent({ stopped: this.stoppedRun });
    }
    const showsStatus = client.done || client.elapsedMs > STATUS_DELAY_MS;
    const usesOverlay = !client.layout && !this.sketchpad; // a drawing stays visible and editable if its run fails
    this.statusOverlay.textContent = showsStatus && usesOverlay ? client.status || strings.noFrames : "";
    this.status.textContent = showsStatus && !usesOverlay ? client.status : "";
    this.positions = client.layout ? this.computePositions() : [];
    this.renderedFrames = null;
    this.render();
  }

  showEmptySketch() {
    this.positions = [];
    if (!this.sketchpad) return;
    const { x, y, colours, shapes } = this.options.sketch;
    const panel = { kind: "Plot", title: strings.drawingTitle, x, y, legend: [] };
    this.applyLayout({ labels: [""], panels: [[panel]], note: "", updates: {}, colours, shapes });
    this.views[0][0].setContent([]);
    this.sketchpad.drawPreview();
    this.render();
  }

  // Views of the same kind are reused, so that a new run neither flickers nor resets the zoom.
  applyLayout(layout) {
    this.layout = layout;
    this.theme = new Theme(this.root, layout);
    const isRace = layout.labels.length > 1;
    const previousViews = this.views;
    this.views = layout.panels.map((panels, track) => panels.map((panel, index) => {
      const previousView = previousViews[track]?.[index];
      const view = previousView instanceof VIEW_CLASSES[panel.kind] ? previousView : new VIEW_CLASSES[panel.kind](this);
      view.setPanel(panel, isRace ? layout.labels[track] : panel.title);
      view.detail.textContent = "";
      view.root.classList.toggle("main", index === 0);
      return view;
    }));
    const views = this.views.flat();
    previousViews.flat().filter((view) => !views.includes(view)).forEach((view) => view.remove());
    const roots = [...views, ...(layout.curve ? [this.curve] : [])].map((view) => view.root);
    if (!layout.curve) this.curve.root.remove();
    if (roots.some((root, index) => this.grid.children[index + 1] !== root)) this.grid.append(...roots);
    this.grid.classList.toggle("race", isRace);
    this.grid.style.setProperty("--panels", views.length);
    const entries = new Map(isRace ? layout.panels.flatMap(([main]) => main.legend ?? []).map((entry) => [entry.text, entry]) : []);
    // The tracks share one legend, unless they label the same symbol differently.
    const symbols = new Set([...entries.values()].map(({ colour, symbol, shape }) => `${colour} ${symbol} ${shape}`));
    if (this.grid.classList.toggle("separate-legends", symbols.size < entries.size)) entries.clear();
    this.legend.replaceChildren(...[...entries.values()].map((entry) => createLegendEntry(entry, this.theme)));
    this.root.style.colorScheme = this.theme.namedColours.paper[1] < 128 ? "dark" : "light";
    this.note.textContent = layout.note;
    this.updates.replaceChildren();
    for (const [name, textContent] of Object.entries(layout.updates)) {
      const element = createElement("div", "update", this.updates);
      element.dataset.name = name;
      element.append(createElement("div", "equation"), createElement("div", "sentence", null, { textContent }));
    }
    views.forEach((view) => view.resize());
    if (this.sketchpad && views[0] instanceof PlotView) this.sketchpad.attachToPlot(views[0]);
  }

  refreshStyle() {
    if (this.root.clientWidth) this.root.classList.toggle("narrow", this.root.clientWidth < NARROW_WIDTH_PX);
    if (!this.layout || !this.root.isConnected) return;
    if (new Theme(this.root, this.layout).signature !== this.theme.signature) {
      this.applyLayout(this.layout);
      this.renderedFrames = null;
    }
    [...this.views.flat(), this.curve].forEach((view) => view.resize());
    this.render();
  }

  // Returns the scrubber's positions. Each has a `time`, in iterations or seconds, and a frame index for each track.
  computePositions() {
    const { tracks, layout } = this.client;
    if (tracks.length === 1) return tracks[0].timeline.map((entry, index) => ({ time: entry.iteration, frameIndices: [index] }));
    const trackTimes = tracks.map(({ timeline }) => timeline.map((entry) => (layout.usesComputeTime ? entry.seconds : entry.iteration)));
    const lastTimes = trackTimes.map((times) => times.at(-1));
    const end = Math.min(...lastTimes.filter((_, track) => !tracks[track].done), Math.max(...lastTimes));
    let times = [...new Set(trackTimes.flat())].filter((time) => time <= end).sort((a, b) => a - b);
    if (layout.usesComputeTime) {
      const start = Math.max(times[0], 1e-5);
      const count = Math.max(Math.ceil(Math.log(end / start) / Math.log(TIME_STEP_RATIO)), 0);
      times = [...Array.from({ length: count }, (_, i) => start * TIME_STEP_RATIO ** i), end];
    }
    const findFrameIndex = (frameTimes, time) => Math.max(frameTimes.findLastIndex((frameTime) => frameTime <= time), 0);
    return times.map((time) => ({ time, frameIndices: trackTimes.map((frameTimes) => findFrameIndex(frameTimes, time)) }));
  }

  // Returns one frame for each track, or null if any has not been fetched.
  getFrames(positionIndex) {
    const frames = this.positions[positionIndex]?.frameIndices.map((index, track) => this.client.tracks[track].frames[index]);
    return frames?.every(Boolean) ? frames : null;
  }

  advancePlayback = (now) => {
    if (this.isRemoved) return;
    requestAnimationFrame(this.advancePlayback);
    if (!this.isPlaying || !this.positions.length || !this.renderedFrames) return;
    const isEarlyHalfStep = this.updates.children.length && this.positionIndex < 24;
    const frameRate = isEarlyHalfStep ? FRAME_RATE.halfSteps : Math.min(FRAME_RATE.initial + this.positionIndex / 8, FRAME_RATE.max);
    const intervalMs = 1000 / (frameRate * Number(this.transport.speedSelect.value));
    this.nextFrameTime ||= now + intervalMs;
    if (now < this.nextFrameTime) return;
    if (this.positionIndex >= this.positions.length - 1) {
      if (this.client.done) this.seekTo(this.positionIndex);
    } else if (this.getFrames(this.positionIndex + 1)) {
      this.positionIndex++;
      this.nextFrameTime = Math.max(this.nextFrameTime + intervalMs, now);
      this.render();
    }
  };

  render() {
    const { client, positions, isPlaying } = this;
    const index = clamp(this.positionIndex, 0, positions.length - 1);
    const position = positions[index];
    const label = position ? this.formatPosition(position) : "";
    if (position || !client || client.done) this.transport.setState({ isPlaying, index, count: positions.length, label });
    this.root.dataset.playing = isPlaying && Boolean(client);
    this.transport.stopButton.hidden = !client || client.done || client.elapsedMs <= STATUS_DELAY_MS;
    if (!position) return;
    client.prefetchFrom(position.frameIndices);
    this.curve.moveCursor(position);
    const frames = this.getFrames(index);
    if (!frames) return;
    const entries = position.frameIndices.map((frameIndex, track) => client.tracks[track].timeline[frameIndex]);
    frames.forEach((frame, track) => {
      if (frame === this.renderedFrames?.[track]) return;
      frame.contents.forEach((content, panelIndex) => this.views[track][panelIndex].setContent(content));
      const { iteration, seconds } = entries[track];
      if (frames.length > 1) this.views[track][0].detail.textContent = `#${formatNumber(iteration)} · ${formatSeconds(seconds)}`;
    });
    this.renderedFrames = frames;
    this.highlightUpdate(entries[0].update);
    Object.assign(this.root.dataset, { iteration: position.time, run: this.options.run, done: client.done });
  }

  formatPosition({ time, frameIndices }) {
    const { layout, tracks, done } = this.client;
    if (layout.usesComputeTime) return formatString(strings.positionInTime, formatSeconds(time));
    const caption = tracks.length === 1 && tracks[0].timeline[frameIndices[0]].caption;
    const values = [layout.curve.stepLabel ?? strings.iteration, formatNumber(time), formatNumber(this.positions.at(-1).time)];
    return caption || formatString(done ? strings.positionOfTotal : "{0} {1}", ...values);
  }

  // Streamlit typesets the equations in a hidden container, from which they are cloned.
  highlightUpdate(name) {
    [...this.updates.children].forEach((element, index) => {
      element.classList.toggle("active", element.dataset.name === name);
      const [source, target] = [document.querySelectorAll(".st-key-equations .katex-display")[index], element.firstChild];
      if (source && target.textContent !== source.textContent) target.replaceChildren(source.cloneNode(true));
    });
  }

  seekTo(positionIndex, isPlaying = false) {
    this.positionIndex = clamp(positionIndex, 0, this.positions.length ? this.positions.length - 1 : 1e6);
    Object.assign(this, { isPlaying, nextFrameTime: 0 });
    this.render();
  }

  stepBy(offset) {
    this.seekTo(this.positionIndex + offset);
  }

  togglePlayback() {
    const isAtEnd = this.client?.done && this.positionIndex >= this.positions.length - 1;
    this.seekTo(isAtEnd && !this.isPlaying ? 0 : this.positionIndex, !this.isPlaying);
  }

  togglePresenterMode() {
    this.transport.presenterButton.ariaPressed = this.isPresenting = this.root.classList.toggle("presenting");
    document.activeElement?.blur();
    if (this.isPresenting) this.root.requestFullscreen?.().catch(() => {});
    else if (document.fullscreenElement) document.exitFullscreen();
    this.refreshStyle();
  }

  remove() {
    this.isRemoved = true;
    this.client?.close();
    this.resizeObserver.disconnect();
    [this.transport, ...this.views.flat(), this.curve, this.root].forEach((part) => part.remove());
  }
}
