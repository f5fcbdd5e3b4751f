// Compiling the CLI takes a third of a small run, so the build keeps V8's code for it. Any other Node rejects that
// code, and compiles as usual.
const fs = require('node:fs');
const { createRequire, wrap } = require('node:module');
const path = require('node:path');
const { Script } = require('node:vm');

const FILE = path.join(__dirname, '../dist/cli.cjs');
const CODE = path.join(__dirname, '../dist/cli.v8');

const cachedData = fs.existsSync(CODE) ? fs.readFileSync(CODE) : undefined;
const script = new Script(wrap(fs.readFileSync(FILE, 'utf8')), { filename: FILE, cachedData });
const cli = { exports: {} };
script.runInThisContext()(cli.exports, createRequire(FILE), cli, FILE, path.dirname(FILE));

exports.main = cli.exports.main;
/** Keeps the code of every function that has run so far. */
exports.saveCode = () => fs.writeFileSync(CODE, script.createCachedData());
