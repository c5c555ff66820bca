export default {
  external: [/^tributary:/],
  // A plugin may import a host interface by its name in contract 1.0.0.
  output: { paths: (id) => id.replace(/^(tributary:plugin\/.*)@1\.0\.0$/, "$1@1.1.0") },
};
