// Draws a static Plotly chart in the colours of its container, for the tabs and the report.

function drawStaticChart(Plotly, container, { data, layout }, strings = window.bayescopeStrings) {
  const { color, fontFamily } = getComputedStyle(container);
  const [red, green, blue] = color.match(/[\d.]+/g);
  const getTextColour = (opacity) => `rgba(${red},${green},${blue},${opacity})`;
  const background = green > 128 ? "#16161a" : "#fff";
  const axis = { gridcolor: getTextColour(0.1), zerolinecolor: getTextColour(0.25), automargin: true, title: { standoff: 8 }, ticklabelstandoff: 3 };
  const template = {
    layout: {
      font: { family: fontFamily, size: 12, color: getTextColour(0.85) },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      xaxis: { ...axis, showgrid: false },
      yaxis: axis,
      modebar: { bgcolor: "rgba(0,0,0,0)", color: getTextColour(0.5), activecolor: color },
    },
  };
  const buildSaveButton = (format, icon) => ({
    name: format,
    title: strings.saveChart.replace("{0}", format.toUpperCase()),
    icon: Plotly.Icons[icon],
    click: (chart) => Plotly.downloadImage(
      { data: chart.data, layout: { ...chart.layout, paper_bgcolor: background } },
      { format, filename: "bayescope", width: chart.clientWidth, height: chart.clientHeight, scale: format === "png" ? 2 : 1 },
    ),
  });
  const modeBarButtons = [[buildSaveButton("png", "camera"), buildSaveButton("svg", "disk"), "resetScale2d"]];
  return Plotly.react(container, data, { ...layout, template, width: container.clientWidth }, { displaylogo: false, modeBarButtons });
}
