// What the usage ledger measures, in words.

import { rounded, size } from "../lib/format.js";

/** @type {{key: keyof import("../lib/types.js").Metered, title: string, format: (value: number) => string, whole?: boolean}[]} */
export const measures = [
  { key: "invocations", title: "Invocations", format: rounded, whole: true },
  { key: "errors", title: "Errors", format: rounded, whole: true },
  { key: "execution_seconds", title: "Execution", format: (seconds) => `${rounded(seconds)} s` },
  { key: "memory_gib_seconds", title: "Memory", format: (amount) => `${rounded(amount)} GiB-s` },
  { key: "stored_bytes", title: "Peak storage", format: size, whole: true },
];

export const measureTitles = measures.map(({ title }) => title);

/**
 * @param {import("../lib/types.js").Metered} metered
 * @returns {string[]} One for each of the measures.
 */
export function figuresOf(metered) {
  return measures.map(({ key, format }) => format(metered[key]));
}

/** The names in the ledger that are no function's. */
export const otherNames = new Map([["", "Pools, builders and archives"], ["*", "All functions, on older days"]]);
