// Keeps a part of a screen up to date.

/**
 * Loads now, and again after each pause while the tab is in view, until the signal ends it.
 * @template T
 * @param {object} how
 * @param {AbortSignal} how.signal
 * @param {Element} [how.within] Nothing is loaded while this is in a hidden panel.
 * @param {() => number} how.pause In milliseconds.
 * @param {(signal: AbortSignal) => Promise<T>} how.load
 * @param {(loaded: T) => void} how.show
 * @param {(error: unknown) => void} how.report Takes null after a success.
 * @returns {() => Promise<void>} Loads at once, in place of a load that is under way.
 */
export function poll({ signal, within, pause, load, show, report }) {
  let round = new AbortController();
  let timer = 0;
  let skipped = false;

  async function refresh() {
    clearTimeout(timer);
    round.abort();
    round = new AbortController();
    const current = AbortSignal.any([signal, round.signal]);
    try {
      const loaded = await load(current);
      current.throwIfAborted();
      report(null);
      show(loaded);
    } catch (error) {
      if (!current.aborted) report(error);
    }
    if (!current.aborted) timer = setTimeout(refreshInView, pause());
  }

  function refreshInView() {
    skipped = Boolean(within?.closest("[hidden]"));
    if (!document.hidden && !skipped) refresh();
  }

  if (within) {
    // An element gets its size back when its panel is shown again.
    const observer = new ResizeObserver(() => skipped && refreshInView());
    observer.observe(within);
    signal.addEventListener("abort", () => observer.disconnect());
  }
  document.addEventListener("visibilitychange", refreshInView, { signal });
  signal.addEventListener("abort", () => clearTimeout(timer));
  refresh();
  return refresh;
}
