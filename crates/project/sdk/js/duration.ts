/** Durations, as Go and Kubernetes write them. */

import { PluginError } from "./index.ts";

/** Go's durations are a signed 64-bit number of nanoseconds, which has at most 19 digits. */
const LIMIT = 2n ** 63n;
const MAX_DIGITS = 19;

const UNIT_NANOS = new Map([
  ["ns", 1],
  ["us", 1e3],
  // The micro sign and the Greek letter mu look alike, and both are accepted.
  ["\u00b5s", 1e3],
  ["\u03bcs", 1e3],
  ["ms", 1e6],
  ["s", 1e9],
  ["m", 60e9],
  ["h", 3600e9],
]);
const TERM = /(\d*)\.?(\d*)([^\d.]*)/g;

/**
 * Parses a duration such as `90s`, `1.5h` or `1h30m` into milliseconds, which may have a fraction.
 *
 * The units are `ns`, `us` or `µs`, `ms`, `s`, `m` and `h`. Throws a PluginError if the text is not
 * a duration, or if the duration is negative or longer than about 292 years.
 */
export function parseDuration(text: string): number {
  const nanos = typeof text === "string" ? sumTerms(text.replace(/^[+-]/, "")) : undefined;
  if (nanos === undefined || nanos >= (text.startsWith("-") ? 1n : LIMIT)) {
    const quoted = JSON.stringify(text);
    throw new PluginError(`${quoted} is not a duration such as 1h30m, from 0 to 292 years`);
  }
  // The whole milliseconds are converted apart from the rest, so that they are always exact.
  return Number(nanos / 1_000_000n) + Number(nanos % 1_000_000n) / 1e6;
}

/** Adds up one or more terms, each a number and a unit, in nanoseconds. */
function sumTerms(text: string): bigint | undefined {
  if (text === "0") return 0n;
  let total = 0n;
  let parsed = 0;
  for (const [term, whole = "", fraction = "", name = ""] of text.matchAll(TERM)) {
    const digits = whole.replace(/^0+/, "");
    const unit = UNIT_NANOS.get(name);
    if (!unit || !(whole || fraction) || digits.length > MAX_DIGITS) break;
    total += BigInt(digits) * BigInt(unit) + fractionNanos(fraction, unit);
    parsed += term.length;
    if (parsed === text.length) return total;
  }
  return undefined;
}

/**
 * Go scales a fraction in floating point, and ignores the digits that would take it past 2^63.
 * Doing the same gives the same nanosecond.
 */
function fractionNanos(digits: string, unit: number): bigint {
  let numerator = 0n;
  let denominator = 1;
  for (const digit of digits) {
    const longer = numerator * 10n + BigInt(digit);
    if (longer > LIMIT) break;
    numerator = longer;
    denominator *= 10;
  }
  return BigInt(Math.trunc(Number(numerator) * (unit / denominator)));
}
