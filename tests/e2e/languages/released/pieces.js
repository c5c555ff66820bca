import { write } from "tributary:plugin/log@1.0.0";

export function summarize() {}
export function merge() {}
export function finish() {}

export function oldLog() {
  write("info", "by its old name");
}
