// Answers one request with an example's hook, as the examples' own server does.

const hook = require(`./original/${process.argv[2]}.cjs`);
const request = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
hook({ request: { body: request } }).then(({ status, body }) => {
  if (status !== 200) throw new Error(`the hook answered ${status}: ${body}`);
  console.log(JSON.stringify(body));
});
