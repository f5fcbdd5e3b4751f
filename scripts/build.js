// Usage: npm run build [-- --no-dts]. Type declarations take most of the time, and the tests need none.
import { exec, execFileSync, execSync } from 'node:child_process';
import fs from 'node:fs';
import { promisify } from 'node:util';

const run = (command) => execSync(command, { stdio: 'inherit' });

// Lets `npm test` and `npm run demo` work on a fresh clone.
if (!fs.existsSync('node_modules/.bin/tsup')) run('npm ci --include=dev --no-audit --no-fund');
fs.rmSync('dist', { recursive: true, force: true });
// The kernel, with and without the vector instructions that a few processors lack.
const kernels = ['asc', 'asc --enable simd --outFile src/store/scan/kernel/simd.wasm'];
const decoders = 'asc --config src/formats/compression/kernel/asconfig.json';
await Promise.all([...kernels, decoders].map((command) => promisify(exec)(command)));
run(`tsup --silent${process.argv.includes('--no-dts') ? ' --no-dts' : ''}`);
execFileSync(process.execPath, ['bin/bundle.js'], { env: { ...process.env, NODE_OPTIONS: '' } });
