/**
 * Computes an aggregator in several calls, so that a change to one of many children is cheap.
 *
 * The host cuts a large parent's children into consecutive pieces and keeps their partial results.
 * Wherever the cuts fall, the output must be that of `aggregate`. The host calls that instead when
 * there are few children, and when one of these functions fails.
 *
 * A project exports the interface if a source file at its top level imports this module. The
 * aggregator's file must then have `export const pieces = definePieces({ summarize, merge, finish })`.
 */

import type { Input, Json, Output } from "./index.ts";

/**
 * The steps of an aggregator that works in pieces. A `Summary` is a partial result: what some
 * children come to. It passes between calls as JSON, and should stay small.
 */
export interface Pieces<Config, Summary, Child = Json, Parent = Json> {
  /**
   * Returns the JSON Pointers that `summarize` reads of the parent, or nothing for all that it gets.
   * A PluginError is no fault: it says why this config must be computed whole. Without this
   * function, `summarize` is shown only the parent's apiVersion, kind, name and namespace.
   */
  check?: (config: Config) => string[] | undefined;
  /**
   * Reduces one piece to a partial result. The piece has only the groups that it has objects of,
   * and their `missing` is empty. Its time is the Unix epoch, and no import but the log works.
   */
  summarize: (config: Config, piece: Input<Child, Parent>) => Summary;
  /** Combines the partial results of two or more consecutive pieces, which come in order. */
  merge: (config: Config, partials: Summary[]) => Summary;
  /**
   * Computes the output from the partial result of all the children. The input is that of
   * `aggregate`, except that its groups have no objects.
   */
  finish: (config: Config, input: Input<Child, Parent>, partial: Summary) => Output;
}

/** Checks that every step is there, and lets the compiler check that their types agree. */
export function definePieces<Config, Summary, Child = Json, Parent = Json>(
  pieces: Pieces<Config, Summary, Child, Parent>,
): Pieces<Config, Summary, Child, Parent> {
  for (const step of ["summarize", "merge", "finish"] as const) {
    if (typeof pieces?.[step] !== "function") {
      throw new TypeError(
        `the project imports #tributary/pieces, but its aggregator exports no pieces.${step}`,
      );
    }
  }
  return pieces;
}
