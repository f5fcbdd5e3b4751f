// Usage: npm run archive. Packs the built CLI with a Node of its own, for hosts that have none.
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { INLINED_LICENCES } from '../licences.js';
import { addApp } from './app.js';
import { addRuntime } from './runtime.js';

const TOOLS = {
  micromamba: 'which fetches Node from conda-forge. Install it: https://mamba.readthedocs.io',
  objdump: 'which checks what each binary needs. Install binutils.',
};

const { version, files } = JSON.parse(fs.readFileSync('package.json', 'utf8'));
const name = `mqstore-${version}-linux-x64`;

function stage(root, scratch) {
  const at = (file) => path.join(root, file);
  const manual = ['README.md', 'LICENSE', ...files.filter((file) => file !== 'bin' && file !== 'dist')];
  for (const file of manual) fs.cpSync(file, at(file), { recursive: true });
  fs.cpSync('scripts/archive/mqstore', at('mqstore'));
  const app = addApp(at('app'));
  const runtimeLicences = addRuntime(at('runtime'), app.addons, scratch);
  execFileSync(at('runtime/bin/node'), [at('app/bin/bundle.js')], { env: {} });
  const licences = [runtimeLicences, app.licences, fs.readFileSync(INLINED_LICENCES, 'utf8')];
  fs.writeFileSync(at('THIRD-PARTY-LICENSES.txt'), licences.join(''));
}

function stop(message) {
  console.error(message);
  process.exit(1);
}

if (process.platform !== 'linux' || process.arch !== 'x64') stop('The archive can be made only on Linux x64.');
for (const [tool, advice] of Object.entries(TOOLS)) {
  if (spawnSync(tool, ['--version']).error) stop(`The archive needs ${tool} on the PATH, ${advice}`);
}

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'mqstore-archive-'));
try {
  stage(path.join(scratch, name), scratch);
  const archive = `release/${name}.tar.gz`;
  fs.mkdirSync('release', { recursive: true });
  // Whatever this user's umask, any user of the host can run what root has unpacked.
  const ownership = ['--owner=0', '--group=0', '--numeric-owner', '--mode=u+rwX,go=rX'];
  execFileSync('tar', ['-czf', archive, '--sort=name', ...ownership, '-C', scratch, name], { stdio: 'inherit' });
  console.log(`${archive}: ${Math.round(fs.statSync(archive).size / 1e6)} MB`);
} finally {
  fs.rmSync(scratch, { recursive: true, force: true });
}
