#!/usr/bin/env node
const { main } = require('./load.js');

main(process.argv.slice(2)).then((code) => (process.exitCode = code));
