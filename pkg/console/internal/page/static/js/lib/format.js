// Puts the API's values into words.

/** @param {string} text */
export function capitalized(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} time */
export function localTime(time) {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}

// Made once, since a log formats thousands of times.
const shortFormat = new Intl.DateTimeFormat(undefined, { month: "short", day: "2-digit", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });

/** @param {string} time One of the last days, which needs no year. */
export function shortTime(time) {
  return shortFormat.format(new Date(time));
}

/** @param {number} milliseconds */
export function duration(milliseconds) {
  return milliseconds < 1000 ? `${milliseconds.toLocaleString("en", { maximumFractionDigits: milliseconds < 10 ? 1 : 0 })} ms` : `${rounded(milliseconds / 1000)} s`;
}

/** @param {string | null} expiry */
export function timeLeft(expiry) {
  if (!expiry) return "No limit";
  const minutes = Math.floor((Date.parse(expiry) - Date.now()) / 60_000);
  const [days, hours] = [Math.floor(minutes / 1440), Math.floor(minutes / 60)];
  if (days > 0) return `${days} d ${hours % 24} h`;
  if (hours > 0) return `${hours} h ${minutes % 60} min`;
  return minutes > 0 ? `${minutes} min` : "Under a minute";
}

/** @param {number} value */
export function rounded(value) {
  return value.toLocaleString("en", { maximumFractionDigits: 2 });
}

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${rounded(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {string} text A Kubernetes quantity. */
export function quantity(text) {
  const [, number, prefix, binary] = /^(.*?)(?:([mkKMGTPE])(i)?)?$/.exec(text) ?? [];
  const power = prefix === "m" ? -1 : prefix ? "KMGTPE".indexOf(prefix.toUpperCase()) + 1 : 0;
  return Number(number) * (binary ? 1024 : 1000) ** power;
}
