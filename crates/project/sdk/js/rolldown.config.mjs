export default { external: [/^tributary:/] };
