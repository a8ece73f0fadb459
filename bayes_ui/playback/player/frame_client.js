// Fetches and caches frames, from the server or from the recording in a report.

const TYPED_ARRAYS = { uint8: Uint8Array, int8: Int8Array, float32: Float32Array, float64: Float64Array };
const PREFETCH_FRAME_COUNT = 32;

// Decodes the output of Python's `serialize_message`. Each typed array gets its shape as `dimensions`.
function deserializeMessage(buffer) {
  const headerLength = new DataView(buffer).getUint32(0, true);
  return JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, headerLength)), (_, value) => {
    if (!value?.dtype || !value.shape) return value;
    const array = new TYPED_ARRAYS[value.dtype](buffer, 4 + headerLength + value.offset, value.shape.reduce((a, b) => a * b, 1));
    return Object.assign(array, { dimensions: value.shape });
  });
}

/** The client of one `PlaybackSession`. Each of its `tracks` has a `timeline` and a sparse array of `frames`. */
class FrameClient {
  /**
   * @param {{url?: string, recording?: string}} source The session's URL, or one complete message in base64.
   * @param {Player} listener Receives `handleUpdate` and `handleSessionLoss` while the URL is polled.
   */
  constructor({ url, recording }, listener) {
    Object.assign(this, { url, listener, layout: null, tracks: [], status: "", done: false, frameIndices: [] });
    this.startTime = performance.now();
    if (recording) this.mergeMessage(deserializeMessage(Uint8Array.from(atob(recording), (byte) => byte.charCodeAt(0)).buffer));
    else this.pollServer();
  }

  get elapsedMs() {
    return performance.now() - this.startTime;
  }

  close() {
    this.isClosed = true;
  }

  cancelRuns() {
    fetch(`${this.url}/stop`, { method: "POST" }).catch(() => {});
  }

  // `frameIndices` has one index for each track.
  prefetchFrom(frameIndices) {
    this.frameIndices = frameIndices;
    if (this.listMissingFrames().length) this.resumePolling?.();
  }

  // Returns [track index, frame index] pairs. To batch requests, it returns none while half of the window is cached.
  listMissingFrames() {
    const listWithin = (count) => Array.from({ length: count })
      .flatMap((_, offset) => this.frameIndices.map((index, track) => [track, index + offset]))
      .filter(([track, index]) => index < this.tracks[track].timeline.length && !this.tracks[track].frames[index]?.isCurrent);
    return listWithin(PREFETCH_FRAME_COUNT / 2).length ? listWithin(PREFETCH_FRAME_COUNT) : [];
  }

  async pollServer() {
    while (!this.isClosed) {
      let delayMs = 0;
      try {
        const request = JSON.stringify([this.tracks.map((track) => track.timeline.length), this.listMissingFrames()]);
        const response = await fetch(`${this.url}/frames?request=${request}`);
        if (this.isClosed) return;
        if (response.status === 410) return this.listener.handleSessionLoss();
        const message = deserializeMessage(await response.arrayBuffer());
        if (this.isClosed) return;
        this.mergeMessage(message);
        this.listener.handleUpdate(this);
        if (message.error) return;
        if ((this.done || this.layout) && !this.listMissingFrames().length) {
          delayMs = this.done ? Infinity : Math.min(40 + this.elapsedMs / 25, 400);
        }
      } catch (error) {
        if (!(error instanceof TypeError)) console.error(error);
        this.status = strings.connectionLost;
        this.listener.handleUpdate(this);
        delayMs = 1000;
      }
      if (!delayMs) continue;
      await new Promise((resolve) => {
        this.resumePolling = resolve;
        if (delayMs < Infinity) setTimeout(resolve, delayMs);
      });
    }
  }

  mergeMessage(message) {
    if (message.layout && !this.layout) this.tracks = message.layout.labels.map(() => ({ timeline: [], frames: [], done: false }));
    if (message.layout && !this.done) this.layout = message.layout; // the final layout has the user's component names
    // Labels are aligned when every run has finished. Stale frames are shown until their replacements arrive.
    if (message.done && !this.done) this.tracks.forEach((track) => track.frames.forEach((frame) => (frame.isCurrent = false)));
    message.tracks?.forEach(({ timeline, done }, track) => {
      this.tracks[track].timeline.push(...timeline);
      this.tracks[track].done = done;
    });
    for (const [track, index, contents] of message.frames ?? []) this.tracks[track].frames[index] = { contents, isCurrent: true };
    this.done = message.done || Boolean(message.error);
    this.isStopped = message.stopped;
    this.status = message.error ?? message.status;
  }
}
