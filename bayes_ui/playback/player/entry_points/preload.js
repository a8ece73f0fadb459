// Runs on every page. It loads Plotly while the server is still importing modules, or the user is still on Home.

export default function ({ data }) {
  // A new session would get the tab's initial query while its widgets show the latest values, so the page is reloaded.
  if ((window.bayescopeSession ??= data.session.id) !== data.session.id) {
    if (window.bayescopeIsReloading) return;
    window.bayescopeIsReloading = true;
    updateBackup({ pendingChange: { ...data.session.clientState, word: window.bayescopePendingWord } });
    return location.replace(location.pathname + (location.search && `${location.search}&reopened=on`));
  }
  // Streamlit's own charts overwrite window.Plotly, so this copy has its own global.
  window.bayescopePlotly ??= new Promise((resolve) => {
    const loadScript = () => document.head.append(Object.assign(document.createElement("script"), {
      src: data.plotly,
      onload: () => resolve(window.Plotly),
      onerror: () => setTimeout(loadScript, 2000),
    }));
    loadScript();
  }).then(async (Plotly) => {
    const warmUpChart = document.createElement("div"); // Plotly's first chart is many times slower than later ones
    await Plotly.react(warmUpChart, [], { width: 200, height: 200, xaxis: { title: { text: "x" } } }, { displayModeBar: false });
    Plotly.purge(warmUpChart);
    return Plotly;
  });
  window.dispatchEvent(new Event("bayescope-plotly"));
}
