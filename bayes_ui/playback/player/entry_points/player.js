// Mounts the player, writes the URL, and restores the backup after a reload.

function waitForPlotly() {
  return window.bayescopePlotly ?? new Promise((resolve) => {
    addEventListener("bayescope-plotly", () => resolve(window.bayescopePlotly), { once: true });
  });
}

// On the first call after a page load, returns the state that was stored for the same URL. Otherwise returns {}.
function takeBackup() {
  if (window.bayescopeHasMounted) return {};
  window.bayescopeHasMounted = true;
  const { query, pendingChange, ...state } = readBackup();
  updateBackup({ pendingChange: undefined });
  const loadedUrl = new URL(performance.getEntriesByType("navigation")[0]?.name ?? location.href);
  const isSameQuery = `${new URLSearchParams(query)}` === `${loadedUrl.searchParams}`.replace(/&reopened=on$/, "");
  return isSameQuery && loadedUrl.pathname === location.pathname ? { ...state, ...pendingChange } : {};
}

// Clicks the button with the Streamlit `key` when it appears, unless the user acts first.
function clickWhenRendered(key, waitsForIdle) {
  let idleTickCount = 0;
  const timer = setInterval(() => {
    const button = document.querySelector(`.st-key-${key.replace(/[^\w-]/g, "-")} button`);
    idleTickCount = document.querySelector("[data-test-script-state=notRunning]") ? idleTickCount + 1 : 0;
    if (!button || (waitsForIdle && idleTickCount < 4)) return;
    clearInterval(timer);
    button.click();
  }, 250);
  for (const type of ["pointerdown", "keydown"]) addEventListener(type, () => clearInterval(timer), { once: true });
}

export default function ({ data, parentElement, setTriggerValue }) {
  if (window.bayescopeIsReloading) return;
  const sendEvent = (event) => {
    if (event.points) updateBackup({ points: event.points });
    window.bayescopePendingWord = event.word;
    setTriggerValue("event", event);
  };
  window.bayescopePendingWord = undefined;
  const { button, ...state } = takeBackup();
  if (state.points && data.sketch) data.sketch.points = state.points;
  if (Object.keys(state).length) sendEvent({ ...state, isBackup: true });
  else if (!data.hasDrawing && !parentElement.player) updateBackup({ points: undefined });
  // Names, from the backup or the URL, must be attached to their run before the button changes it.
  if (button) clickWhenRendered(button, Boolean(state.names) || data.query.includes("&name_"));
  // Unlike `st.query_params`, this adds no history entry.
  history.replaceState(history.state, "", `${location.pathname}?${data.query}`);
  updateBackup({ query: data.query });
  parentElement.player ??= waitForPlotly().then((Plotly) => new Player(parentElement, Plotly, data.strings));
  parentElement.player.then((player) => player.load(data, sendEvent));
  // Streamlit can call this cleanup function while the component is still mounted.
  return () => setTimeout(() => parentElement.isConnected || parentElement.player.then((player) => player.remove()));
}
