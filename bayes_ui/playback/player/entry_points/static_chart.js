// Mounts a static chart. It uses the player's Plotly, so that the browser loads only one copy.

export default function ({ data, parentElement }) {
  const container = (parentElement.container ??= parentElement.appendChild(document.createElement("div")));
  const figure = JSON.parse(data.figure);
  container.style.height = `${figure.layout.height}px`;
  Object.assign(container, { role: "group", ariaLabel: data.title });

  let drawnSignature = null;
  const drawIfStale = async () => {
    const Plotly = await window.bayescopePlotly;
    const { top, bottom, width } = container.getBoundingClientRect();
    const signature = `${width} ${getComputedStyle(container).color}`;
    // Drawing makes the player drop frames, so an off-screen chart is deferred until playback pauses.
    const isDeferred = (top > innerHeight + 100 || bottom < 0) && document.querySelector("[data-playing=true]");
    if (!Plotly || !width || signature === drawnSignature || isDeferred) return;
    drawnSignature = signature;
    drawStaticChart(Plotly, container, figure, data.strings);
  };
  clearInterval(container.timer);
  container.timer = setInterval(() => {
    if (container.isConnected) return drawIfStale();
    clearInterval(container.timer);
    window.bayescopePlotly?.then((Plotly) => Plotly.purge(container));
  }, 200);
  drawIfStale();
}
