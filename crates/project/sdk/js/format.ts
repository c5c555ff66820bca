/** Shows any value in a message. */

export function format(value: unknown): string {
  if (typeof value !== "object" || value === null || value instanceof Error) return String(value);
  try {
    return JSON.stringify(value, (_key, member) => {
      if (member instanceof Map || member instanceof Set) return [...member];
      return typeof member === "bigint" ? String(member) : member;
    });
  } catch {
    return Object.prototype.toString.call(value);
  }
}
