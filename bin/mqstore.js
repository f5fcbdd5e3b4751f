#!/usr/bin/env node
const { main } = require('./bundle.js').load();

main(process.argv.slice(2)).then((code) => (process.exitCode = code));
