// Bundles a plugin for either engine, and appends the table that `places.ts` reads.

import { writeFileSync } from "node:fs";
import { SourceMap } from "node:module";
import { relative, resolve, sep } from "node:path";

/** Matches a line of the bundle that starts a top-level function, or a step of `definePieces`. */
const FUNCTION = /^(?=\S).*(?:\bfunction\b|=>)|^\s+(?:async )?(?:check|summarize|merge|finish)\b/;

/** Returns each position in a line of the bundle where the author's file or line changes. */
function spansOf(text, line, sourceMap) {
  const spans = [];
  for (const { index } of text.matchAll(/[\w$]+|\S/g)) {
    const { generatedLine, originalSource: file, originalLine } = sourceMap.findEntry(line, index);
    const isOwn = generatedLine === line && file && !/^\.tributary\/|node_modules\//.test(file);
    const place = isOwn ? `${file}:${originalLine + 1}` : "";
    if (spans.at(-1)?.place !== place) spans.push({ column: spans.length ? index + 1 : 0, place });
  }
  return spans;
}

function appendPlaces(_options, bundle) {
  const chunk = Object.values(bundle).find((file) => file.type === "chunk");
  const sourceMap = new SourceMap(chunk.map);
  const table = { spans: [], functions: [] };
  const firstPlaces = chunk.code.split("\n").map((text, line) => {
    const spans = spansOf(text, line, sourceMap);
    for (const { column, place } of spans) {
      if (table.spans.at(-1)?.[2] !== place) table.spans.push([line + 1, column, place]);
    }
    const place = spans.find((span) => span.place)?.place;
    if (place && FUNCTION.test(text)) table.functions.push([text, place]);
    return place;
  });
  const literal = JSON.stringify(JSON.stringify(table));
  chunk.code += `\nfunction tributaryPlaces() { return ${literal}; }\n`;
  // jco accepts no second file.
  delete bundle[chunk.sourcemapFileName];
  // `plugin build` looks here for the line of an exception in the code at the top of a file.
  const { TRIBUTARY_PLACES } = process.env;
  if (TRIBUTARY_PLACES) writeFileSync(TRIBUTARY_PLACES, firstPlaces.join("\n"));
}

export default {
  external: [/^tributary:/],
  // jco targets ES2016, and would warn of every BigInt literal, although the engine has them.
  checks: { toleratedTransform: false },
  onLog(level, log, report) {
    // jco rewrites a few files with no source map. Their frames are left out of stack traces.
    if (log.code !== "SOURCEMAP_BROKEN") report(level, log);
  },
  plugins: [{ name: "tributary-places", generateBundle: appendPlaces }],
  output: {
    // A plugin may import a host interface by its name in contract 1.0.0.
    paths: (id) => id.replace(/^(tributary:plugin\/.*)@1\.0\.0$/, "$1@1.1.0"),
    sourcemap: "hidden",
    sourcemapPathTransform: (source, map) =>
      relative(".", resolve(map, "..", source)).replaceAll(sep, "/"),
  },
};
