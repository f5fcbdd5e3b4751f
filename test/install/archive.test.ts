import fs from 'node:fs';
import path from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { installFromCondaForge, OLDEST_GLIBC } from '../../scripts/archive/conda.js';
import { librariesOf } from '../../scripts/archive/elf.js';
import { npmLicence } from '../../scripts/licences.js';
import { exec, expectExit, hostFolder, unpackArchive } from './host.js';
import { rescueStalledStore } from './rescue.js';

const host = hostFolder();
let home;

beforeAll(() => {
  home = unpackArchive(host);
});

function folder(name) {
  fs.mkdirSync(path.join(host, name));
  return path.join(host, name);
}

test('with nothing else on the PATH, it rescues the stalled store', () => {
  rescueStalledStore(host, ['mqstore'], { PATH: home });
});

test('it does so under the glibc 2.17 loader, with no library of this machine', () => {
  const prefix = path.join(host, 'sysroot');
  installFromCondaForge(`sysroot_linux-64=${OLDEST_GLIBC}`, prefix);
  const glibc = path.join(prefix, 'x86_64-conda-linux-gnu/sysroot/lib64');
  const loader = [path.join(glibc, `ld-${OLDEST_GLIBC}.so`), '--inhibit-cache', '--library-path', glibc];
  const command = [...loader, path.join(home, 'runtime/bin/node'), path.join(home, 'app/bin/mqstore.js')];
  const log = rescueStalledStore(host, command, { PATH: '', LD_DEBUG: 'files' });
  const loaded = [...log.matchAll(/calling init: (.+)/g)].map(([, file]) => file);
  expect(loaded).toContain(path.join(glibc, 'libc.so.6'));
  expect(loaded.map((file) => path.basename(file))).toEqual(
    expect.arrayContaining(['fs-native-extensions.node', 'koffi.node']),
  );
  expect(loaded.filter((file) => !file.startsWith(host))).toEqual([]);
});

test('the launcher runs by a relative path, through links, and whatever the host sets', () => {
  const links = folder('links');
  fs.symlinkSync(path.relative(links, path.join(home, 'mqstore')), path.join(links, 'first'));
  fs.symlinkSync('first', path.join(links, 'mqstore'));
  const libraries = folder('libraries');
  for (const name of ['libstdc++.so.6', 'libm.so.6']) fs.writeFileSync(path.join(libraries, name), 'not a library');
  fs.writeFileSync(path.join(libraries, 'openssl.cnf'), '[ unclosed');
  const env = {
    PATH: links,
    LD_LIBRARY_PATH: libraries,
    NODE_OPTIONS: '--require absent-agent',
    NODE_EXTRA_CA_CERTS: path.join(libraries, 'absent.pem'),
    OPENSSL_CONF: path.join(libraries, 'openssl.cnf'),
  };
  for (const command of [['mqstore'], ['./mqstore'], ['/bin/sh', 'mqstore']]) {
    const result = exec([...command, '--version'], { env, cwd: home });
    expect(result).toEqual({ status: 0, stdout: `${manifest.version}\n`, stderr: '' });
  }
});

test('a copy of the launcher says why it cannot run', () => {
  const copy = path.join(folder('copy'), 'mqstore');
  fs.copyFileSync(path.join(home, 'mqstore'), copy);
  expect(expectExit(2, exec([copy, '--version'])).stderr).toContain('instead of copying it');
});

test('it has the bytecode of the CLI for its own Node', () => {
  const { size } = fs.statSync(path.join(home, 'runtime/bin/node'));
  expect(fs.readdirSync(path.join(home, 'app/dist'))).toContainEqual(expect.stringContaining(`-${size}.bytecode`));
});

test('it has the manual and the licences', () => {
  const manual = ['README.md', 'README.zh-CN.md', 'LICENSE', 'docs', 'deploy'];
  expect(fs.readdirSync(home)).toEqual(expect.arrayContaining(manual));
  const licences = fs.readFileSync(path.join(home, 'THIRD-PARTY-LICENSES.txt'), 'utf8');
  const runtime = ['nodejs', 'icu', 'libgcc', 'libstdcxx', 'libuv', 'libzlib', 'openssl'];
  const inlined = ['chardet', 'commander', 'lru-cache', 'string-width', 'uplot'];
  for (const name of [...runtime, ...fs.readdirSync(path.join(home, 'app/node_modules')), ...inlined]) {
    expect(licences).toContain(`=\n${name} `);
  }
  expect(licences).toContain('GCC RUNTIME LIBRARY EXCEPTION');
  expect(licences).toContain('GNU GENERAL PUBLIC LICENSE');
});

test('the build rejects a package without a licence, and a binary that needs a newer glibc', () => {
  const bare = folder('bare');
  fs.writeFileSync(path.join(bare, 'package.json'), '{ "name": "bare", "version": "1.0.0", "license": "MIT" }');
  expect(() => npmLicence(bare)).toThrow('bare 1.0.0 (MIT) comes with no licence text');

  const newer = path.join(host, 'newer.so');
  const bytes = fs.readFileSync(path.join(home, 'runtime/lib/libuv.so.1'), 'latin1');
  fs.writeFileSync(newer, bytes.replaceAll('GLIBC_2.14', 'GLIBC_2.18'), 'latin1');
  expect(() => librariesOf(newer)).toThrow('needs glibc 2.18');
});

test('the build says so if micromamba is missing', () => {
  const build = exec([process.execPath, 'scripts/archive/main.js'], { cwd: process.cwd(), env: { PATH: host } });
  expect(expectExit(1, build).stderr).toMatch(/^The archive needs micromamba on the PATH/);
});
