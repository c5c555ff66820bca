/** Finds the author's file and line for a position in the bundle. */

/** A place is such as `aggregate.ts:5`. It is empty in the SDK and in packages. */
interface Table {
  /** From each line and column of the bundle on, the code is from that place. */
  spans: [line: number, column: number, place: string][];
  /** The first line of each function that a plugin could export. */
  functions: [text: string, place: string][];
}

/** The bundler appends this function, so that the table is parsed only when a call fails. */
declare function tributaryPlaces(): string;

/** QuickJS writes `at name (main.js:1:2)`, and StarlingMonkey `name@main.js:1:2`. */
const FRAME = /^(?:\s*at )?([^(@]*?)(?: \(|@).*main\.js:(\d+):(\d+)/;

/** The frames of the author's own code in a stack trace, innermost first. */
export function framesOf(stack: string): { name: string; place: string }[] {
  const { spans }: Table = JSON.parse(tributaryPlaces());
  return stack.split("\n").flatMap((text) => {
    const [, name = "", ...position] = FRAME.exec(text) ?? [];
    const [line = 0, column = 0] = position.map(Number);
    const before = spans.filter((span) => (span[0] - line || span[1] - column) <= 0);
    const place = before.pop()?.[2];
    // The bundler adds a number to a name that two modules share.
    return place ? [{ name: name.replace(/\$\d+/g, "") || "<anonymous>", place }] : [];
  });
}

/** Where a function is defined. */
export function placeOf(origin: unknown): string | undefined {
  if (typeof origin !== "function") return undefined;
  const { functions }: Table = JSON.parse(tributaryPlaces());
  const [start = ""] = String(origin).split("\n");
  return functions.find(([text]) => text.includes(start) && text.includes(origin.name))?.[1];
}
