/** Kubernetes quantities, with exact arithmetic. */

import { PluginError } from "./index.ts";

const NANOS_PER_UNIT = 1_000_000_000n;
/** Every SDK has the range of a signed 128-bit number of billionths, which has at most 39 digits. */
const BITS = 128;
const MAX_DIGITS = 39;
const OVERFLOW = "the quantity is too large or too long to hold exactly";

/** From 10^-9 upwards, in steps of 10^3. */
const DECIMAL_SUFFIXES = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
/** From 1 upwards, in steps of 2^10. */
const BINARY_SUFFIXES = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/** These are the notations. A sum is printed in the greatest one among its terms. */
const EXPONENT = 0;
const DECIMAL = 1;
const BINARY = 2;

/**
 * An amount such as `500m`, `1.5Gi` or `1e3`, held exactly in billionths, up to about 10^29.
 *
 * Anything finer is rounded away from zero. A quantity never changes, and goes into a status in
 * canonical form. A malformed value or an overflow throws a PluginError.
 */
export class Quantity {
  readonly #nanos: bigint;
  readonly #notation: number;

  private constructor(nanos: bigint, notation: number) {
    this.#nanos = checked(nanos);
    this.#notation = notation;
  }

  /** Reads a string or a number, as an object's field may hold either. */
  static from(value: unknown): Quantity {
    if (typeof value === "string") return new Quantity(...parse(trim(value)));
    // A number is read from its shortest decimal form, so that 0.1 is exactly 100m.
    if (typeof value === "number") return new Quantity(parse(String(value))[0], DECIMAL);
    throw new PluginError("expected a quantity, as a string or a number");
  }

  /** The sum of the terms, which is zero when there are none. */
  static sum(terms: Iterable<Quantity>): Quantity {
    return [...terms].reduce((total, term) => total.add(term), new Quantity(0n, DECIMAL));
  }

  add(other: Quantity): Quantity {
    return new Quantity(this.#nanos + other.#nanos, this.#notationWith(other));
  }

  subtract(other: Quantity): Quantity {
    return new Quantity(this.#nanos - other.#nanos, this.#notationWith(other));
  }

  /** Returns -1, 0 or 1 if this is less than, equal to or greater than the other. */
  compare(other: Quantity): number {
    return Math.sign(Number(this.#nanos - other.#nanos));
  }

  /** The nearest number, for ratios. */
  toNumber(): number {
    return Number(this.#nanos) / Number(NANOS_PER_UNIT);
  }

  /** The canonical form: an integer with the largest suffix that loses nothing. */
  toString(): string {
    const nanos = this.#nanos;
    if (nanos === 0n) return "0";
    const units = nanos / NANOS_PER_UNIT;
    const isWhole = nanos % NANOS_PER_UNIT === 0n;
    if (this.#notation === BINARY && isWhole && (units >= 1024n || units <= -1024n)) {
      const [mantissa, steps] = divideOut(units, 1024n, BINARY_SUFFIXES.length - 1);
      return `${mantissa}${BINARY_SUFFIXES[steps]}`;
    }
    if (this.#notation === EXPONENT) {
      const [mantissa, steps] = divideOut(nanos, 1000n, MAX_DIGITS);
      const exponent = 3 * steps - 9;
      return exponent === 0 ? `${mantissa}` : `${mantissa}e${exponent}`;
    }
    const [mantissa, steps] = divideOut(nanos, 1000n, DECIMAL_SUFFIXES.length - 1);
    return `${mantissa}${DECIMAL_SUFFIXES[steps]}`;
  }

  toJSON(): string {
    return this.toString();
  }

  /** Throws, because `<` and `+` would otherwise compare and join the quantities as text. */
  valueOf(): never {
    throw new TypeError("use a Quantity's methods, such as compare and add, instead of operators");
  }

  #notationWith(other: Quantity): number {
    if (this.#nanos === 0n) return other.#notation;
    return other.#nanos === 0n ? this.#notation : Math.max(this.#notation, other.#notation);
  }
}

/** Removes Unicode's white space. The built-in `trim` keeps U+0085, and removes U+FEFF. */
function trim(text: string): string {
  const isSpace = (at: number) => /[^\S\ufeff]|\u0085/.test(text.charAt(at));
  let start = 0;
  let end = text.length;
  while (isSpace(start)) start++;
  while (end > start && isSpace(end - 1)) end--;
  return text.slice(start, end);
}

function parse(text: string): [nanos: bigint, notation: number] {
  const [number = "", sign, whole = "", fraction = ""] = /^([+-]?)(\d*)\.?(\d*)/.exec(text) ?? [];
  const suffix = readSuffix(text.slice(number.length));
  if (!suffix || !(whole || fraction)) {
    throw new PluginError(`${JSON.stringify(text)} is not a quantity such as 500m, 1.5Gi or 1e3`);
  }
  const [notation, factor, exponent] = suffix;
  const magnitude = toNanos(whole, fraction, factor, exponent);
  return [sign === "-" ? -magnitude : magnitude, notation];
}

/** A suffix's notation, and what it multiplies by: a factor and a power of ten. */
function readSuffix(suffix: string): [notation: number, factor: bigint, exponent: number] | null {
  const decimal = DECIMAL_SUFFIXES.indexOf(suffix);
  if (decimal >= 0) return [DECIMAL, 1n, 3 * decimal - 9];
  const binary = BINARY_SUFFIXES.indexOf(suffix);
  if (binary >= 0) return [BINARY, 1024n ** BigInt(binary), 0];
  if (!/^[eE][+-]?\d+$/.test(suffix)) return null;
  const exponent = Number(suffix.slice(1));
  return exponent >= -(2 ** 31) && exponent < 2 ** 31 ? [EXPONENT, 1n, exponent] : null;
}

/** `whole.fraction * factor * 10^exponent` in billionths, rounded up. */
function toNanos(whole: string, fraction: string, factor: bigint, exponent: number): bigint {
  let places = fraction.length;
  while (fraction[places - 1] === "0") places--;
  const digits = (whole + fraction.slice(0, places)).replace(/^0+/, "");
  if (digits.length > MAX_DIGITS) throw new PluginError(OVERFLOW);
  const mantissa = checked(BigInt(digits) * factor);
  const shift = exponent + 9 - places;
  // A longer shift has the same outcome, and its power of ten could take very long to compute.
  const scale = 10n ** BigInt(Math.min(Math.abs(shift), MAX_DIGITS));
  return shift >= 0 ? checked(mantissa * scale) : (mantissa + scale - 1n) / scale;
}

function checked(value: bigint): bigint {
  if (BigInt.asIntN(BITS, value) !== value) throw new PluginError(OVERFLOW);
  return value;
}

/** Divides by `base` while that is exact, at most `limit` times, and counts the divisions. */
function divideOut(value: bigint, base: bigint, limit: number): [bigint, number] {
  let quotient = value;
  let steps = 0;
  for (; steps < limit && quotient % base === 0n; steps++) quotient /= base;
  return [quotient, steps];
}
