/** A JSON number with every digit: its value is `sign × 0.digits × 10^exponent`. Equal values have equal fields. */
export interface Decimal {
  sign: -1 | 0 | 1;
  /** The significant digits, with no zero at either end. */
  digits: string;
  exponent: number;
}

/** Parses a number without rounding it. The text must be a valid JSON number. */
export function parseDecimal(text: string): Decimal {
  const negative = text.startsWith("-");
  const [mantissa = "", power = "0"] = text.slice(Number(negative)).split(/e/i);
  const [whole = "", fraction = ""] = mantissa.split(".");
  const all = whole + fraction;
  const start = all.search(/[1-9]/);
  if (start === -1) return { sign: 0, digits: "", exponent: 0 };
  // A pattern that is anchored at the end would take quadratic time on a long run of zeros.
  let end = all.length;
  while (all[end - 1] === "0") end--;
  return { sign: negative ? -1 : 1, digits: all.slice(start, end), exponent: whole.length - start + Number(power) };
}

export function compareOrdered<Value extends string | number>(a: Value, b: Value): number {
  return a < b ? -1 : Number(a > b);
}

export function compareDecimals(a: Decimal, b: Decimal): number {
  if (a.sign !== b.sign) return compareOrdered(a.sign, b.sign);
  const [low, high] = a.sign < 0 ? [b, a] : [a, b];
  return compareOrdered(low.exponent, high.exponent) || compareOrdered(low.digits, high.digits);
}
