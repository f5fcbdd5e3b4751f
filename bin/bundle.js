// Compiling the CLI takes a quarter of a small store's verify. So the build leaves V8's bytecode beside it, for the
// very Node that it ran on: V8 does not tell two builds of one release apart. Any other compiles the source.
const fs = require('node:fs');
const { createRequire, wrap } = require('node:module');
const path = require('node:path');
const { Script } = require('node:vm');

const dist = path.join(__dirname, '../dist');
const file = path.join(dist, 'cli.cjs');
const node = [process.version, process.arch, fs.statSync(process.execPath, { throwIfNoEntry: false })?.size].join('-');
const bytecodeFile = path.join(dist, `cli-${node}.bytecode`);

const compile = (cachedData) => new Script(wrap(fs.readFileSync(file, 'latin1')), { filename: file, cachedData });

let loaded;

exports.load = () => {
  if (!loaded) {
    const script = compile(fs.existsSync(bytecodeFile) ? fs.readFileSync(bytecodeFile) : undefined);
    loaded = { exports: {} };
    script.runInThisContext()(loaded.exports, createRequire(file), loaded, file, dist);
  }
  return loaded.exports;
};

if (require.main === module) {
  const { setFlagsFromString } = require('node:v8');
  setFlagsFromString('--no-lazy');
  const script = compile();
  // V8 takes only bytecode that was saved under the flags that it runs with.
  setFlagsFromString('--lazy');
  fs.writeFileSync(bytecodeFile, script.createCachedData());
}
