// A chart, which Chart.js draws. A screen that has one also gives its figures as a table.

import { h } from "../lib/dom.js";

/** @typedef {typeof import("chart.js").Chart} Library */

/**
 * @typedef {object} Series
 * @property {string} label
 * @property {(number | null)[]} values Null leaves a gap.
 * @property {string} color The name of one of the page's colours, such as "accent".
 * @property {number[]} [dash] Tells lines apart without their colours.
 */

/**
 * @typedef {object} Plot
 * @property {string} title
 * @property {string} summary What it shows, in a sentence, for someone who cannot see it.
 * @property {string[]} labels
 * @property {Series[]} series
 * @property {(value: number) => string} format
 * @property {boolean} [whole] The values are counts, so the axis has no fractions.
 */

/** @type {Promise<Library | undefined> | undefined} */
let loading;

/** Loads Chart.js with the first chart, as most screens have none. A binary built without `make editor` lacks it. */
function library() {
  loading ??= import(new URL("editor/chart.js", document.baseURI).href).then(() => Reflect.get(window, "Chart"), () => undefined);
  return loading;
}

export class Chart {
  #canvas = h("canvas", { role: "img" });
  #caption = h("figcaption");
  element = h("figure", { class: "chart", hidden: true }, this.#caption, h("div", {}, this.#canvas));
  #type;
  #signal;
  /** @type {Plot | undefined} */
  #plot;
  /** @type {import("chart.js").Chart | undefined} */
  #drawing;

  /**
   * @param {"bar" | "line"} type
   * @param {AbortSignal} signal
   */
  constructor(type, signal) {
    this.#type = type;
    this.#signal = signal;
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#draw(), { signal });
    signal.addEventListener("abort", () => this.#drawing?.destroy());
  }

  /** @param {Plot} plot */
  show(plot) {
    this.#plot = plot;
    this.#caption.textContent = plot.title;
    this.#canvas.ariaLabel = `${plot.title}. ${plot.summary}`;
    this.#draw();
  }

  /**
   * A canvas knows no CSS variables, so the browser works out the colour of the current scheme here.
   * @param {string} name
   */
  #color(name) {
    this.#canvas.style.color = `var(--${name})`;
    return getComputedStyle(this.#canvas).color;
  }

  async #draw() {
    const Drawing = await library();
    if (!Drawing || !this.#plot || this.#signal.aborted) return;
    this.element.hidden = false;
    const data = { labels: this.#plot.labels, datasets: this.#plot.series.map((series) => this.#datasetOf(series)) };
    const options = this.#optionsOf(this.#plot);
    if (this.#drawing) Object.assign(this.#drawing, { data, options }).update();
    else this.#drawing = new Drawing(this.#canvas, { type: this.#type, data, options });
  }

  /** @param {Series} series */
  #datasetOf({ label, values, color, dash }) {
    const ink = this.#color(color);
    return {
      label, data: values, borderColor: ink, backgroundColor: ink, borderDash: dash,
      // A value between two gaps has no line, so each has a dot.
      ...(this.#type === "line" && { borderWidth: 1.5, pointRadius: 1.5, pointBackgroundColor: ink, backgroundColor: "transparent" }),
      // Among hundreds, a bar would be too thin to see.
      ...(this.#type === "bar" && values.length > 100 && { barThickness: 2 }),
    };
  }

  /**
   * @param {Plot} plot
   * @returns {import("chart.js").ChartOptions}
   */
  #optionsOf({ series, format, whole }) {
    const [text, line] = [this.#color("muted"), this.#color("line")];
    return {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "index", intersect: false },
      scales: {
        x: { grid: { display: false, borderColor: line }, ticks: { color: text, maxRotation: 0, autoSkipPadding: 20 } },
        y: {
          beginAtZero: true,
          grid: { color: line, drawBorder: false },
          ticks: { color: text, maxTicksLimit: 5, precision: whole ? 0 : undefined, callback: (value) => format(Number(value)) },
        },
      },
      plugins: {
        legend: { display: series.length > 1, align: "end", onClick: () => {}, labels: { color: text, boxHeight: 8, boxWidth: 24 } },
        tooltip: { callbacks: { label: ({ dataset, parsed }) => `${dataset.label}: ${parsed.y === null ? "none" : format(parsed.y)}` } },
      },
    };
  }
}

/**
 * Holds the table of a chart's figures. It is folded away, unless the chart cannot be drawn.
 * @param {HTMLElement} figures
 */
export function chartTable(figures) {
  const element = h("details", { class: "records" }, h("summary", {}, "Show as a table"), figures);
  library().then((loaded) => {
    if (loaded) return;
    element.open = true;
    figures.before(h("p", { class: "hint" }, "The charts did not load. Reload the page; if it lasts, tell your operator."));
  });
  return element;
}
