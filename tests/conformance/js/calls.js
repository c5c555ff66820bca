// Runs the rows of `tests/values.yaml`: an operation, its arguments, and a place for the result.

/** @import { Given } from "./pieces.js" */
import { PluginError } from "#tributary";
import * as conditions from "#tributary/conditions";
import { parseDuration } from "#tributary/duration";
import { Quantity } from "#tributary/quantity";

/** @type {(input: Given) => unknown[][]} */
export function run(input) {
  const rows = /** @type {[string, ...unknown[]][]} */ (input.children()[0].spec.value);
  return rows.map(([operation, ...rest]) => {
    const args = rest.slice(0, -1);
    try {
      return [operation, ...args, call(operation, args, input.now)];
    } catch (error) {
      if (!(error instanceof PluginError)) throw error;
      return [operation, ...args, operation === "get" ? "wrong type" : error.message];
    }
  });
}

/** @type {(operation: string, args: unknown[], now: Date) => unknown} */
function call(operation, args, now) {
  const [first, second] = args;
  switch (operation) {
    case "quantity":
      return Quantity.from(first);
    case "add":
      return Quantity.from(first).add(Quantity.from(second));
    case "subtract":
      return Quantity.from(first).subtract(Quantity.from(second));
    case "sum":
      return Quantity.sum(args.map(Quantity.from));
    case "compare":
      return Quantity.from(first).compare(Quantity.from(second));
    case "float":
      return Quantity.from(first).toNumber();
    case "microseconds":
      return Math.round(parseDuration(String(first)) * 1000);
    case "get":
      return conditions.get(first, String(second)) ?? null;
    case "isTrue":
      return conditions.isTrue(first, String(second));
    case "create":
      return create(first, String(second));
    case "stamp":
      return conditions.stamped(create(first, ""), conditions.get(second, "Ready"), now);
    default:
      throw new RangeError(`there is no operation ${operation}`);
  }
}

/** @type {(holds: unknown, message: string) => conditions.Condition} */
function create(holds, message) {
  const status = typeof holds === "boolean" ? holds : "Unknown";
  return conditions.create("Ready", status, "Counted", message);
}
