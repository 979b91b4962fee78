// The periods and times by which records are chosen.

const hour = 3_600_000;

/** @type {Record<string, {title: string, length: number}>} By their names in the address. */
export const recentPeriods = {
  hour: { title: "Last hour", length: hour },
  day: { title: "Last day", length: 24 * hour },
  week: { title: "Last week", length: 7 * 24 * hour },
};

/**
 * @param {string} period
 * @returns {string} When it begins, or nothing if no period has that name.
 */
export function startOf(period) {
  return Object.hasOwn(recentPeriods, period) ? new Date(Date.now() - recentPeriods[period].length).toISOString() : "";
}

/**
 * The months up to this one, newest first, as in 2027-01. Like the usage that they select, they are in UTC.
 * @param {number} count
 */
export function recentMonths(count) {
  const now = new Date();
  return Array.from({ length: count }, (_, i) => new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - i)).toISOString().slice(0, 7));
}

/**
 * @param {string} month
 * @returns {{from: string, to: string}} Its first day, and that of the next month.
 */
export function boundsOf(month) {
  const [year, number] = month.split("-").map(Number);
  return { from: `${month}-01`, to: new Date(Date.UTC(year, number)).toISOString().slice(0, 10) };
}

/** @param {string} month */
export function daysOf(month) {
  const length = new Date(Date.parse(boundsOf(month).to) - 1).getUTCDate();
  return Array.from({ length }, (_, i) => `${month}-${String(i + 1).padStart(2, "0")}`);
}

/** @param {string} time Date alone would round it to a millisecond, in which a function can print hundreds of lines. */
export function toMicroseconds(time) {
  const fraction = /\.(\d+)/.exec(time)?.[1] ?? "";
  return Date.parse(time) * 1000 + Number(fraction.padEnd(6, "0").slice(3, 6));
}

/** @param {number} microseconds */
export function fromMicroseconds(microseconds) {
  return new Date(Math.floor(microseconds / 1000)).toISOString().replace("Z", `${String(microseconds % 1000).padStart(3, "0")}Z`);
}
