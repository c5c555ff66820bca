// Adds the settings that jco supplies for the other engine.

import { isBuiltin } from "node:module";
import { relative } from "node:path";
import shared from "../rolldown.config.mjs";

export default {
  ...shared,
  input: "./.tributary/main.ts",
  platform: "neutral",
  resolve: { mainFields: ["module", "main"] },
  transform: { target: "es2024" },
  output: { ...shared.output, format: "esm", codeSplitting: false, comments: false },
  onLog(level, log, report) {
    if (log.code !== "UNRESOLVED_IMPORT") return report(level, log);
    // The bundler would leave the import to the engine, which can load no module.
    const place = `${relative(".", log.id)}:${log.loc?.line ?? 1}`;
    const cause = isBuiltin(log.exporter) ? "QuickJS has no Node.js modules" : "it was not found";
    report("error", `${place}: cannot import ${log.exporter}: ${cause}`);
  },
};
