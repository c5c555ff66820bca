export default {
  external: [/^tributary:/],
  // jco targets ES2016, and would warn of every BigInt literal, although the engine has them.
  checks: { toleratedTransform: false },
  // A plugin may import a host interface by its name in contract 1.0.0.
  output: { paths: (id) => id.replace(/^(tributary:plugin\/.*)@1\.0\.0$/, "$1@1.1.0") },
};
