import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { tree } from '../support/tree.js';
import { compile, expectTypedImports, installInto, pathWithNode } from './consumer.js';
import { exec, expectExit, hostFolder, sampleOn, succeed } from './host.js';
import { rescueStalledStore } from './rescue.js';

const host = hostFolder();
const tarball = path.join(host, `mqstore-${manifest.version}.tgz`);
const project = path.join(host, 'project');

beforeAll(() => {
  // `prepack` would build again, while the other test files read dist/.
  succeed(['npm', 'pack', '--ignore-scripts', '--pack-destination', host], { cwd: process.cwd() });
  installInto(project, tarball);
});

test('installed globally, the CLI rescues the stalled store', () => {
  const prefix = path.join(host, 'global');
  succeed(['npm', 'install', '--global', '--prefix', prefix, '--no-audit', '--no-fund', '--prefer-offline', tarball]);
  rescueStalledStore(host, [path.join(prefix, 'bin/mqstore')], pathWithNode(host));
});

test('it can be imported and required, with types', () => expectTypedImports(host, project));

test.each([
  ['publint', 'run', '--strict'],
  ['attw', '--no-definitely-typed'],
])('it passes %s', (tool, ...flags) => {
  succeed([path.resolve('node_modules/.bin', tool), ...flags, tarball]);
});

test('it has the manual, and the licences of what its bundles hold', () => {
  const installed = path.join(project, 'node_modules/mqstore');
  expect(fs.readdirSync(installed)).toEqual(expect.arrayContaining([...manifest.files, 'README.md', 'LICENSE']));
  const licences = fs.readFileSync(path.join(installed, 'dist/inlined-licenses.txt'), 'utf8');
  for (const name of ['assemblyscript', 'binary-parser', 'chardet', 'commander', 'dot-properties', 'uplot']) {
    expect(licences).toContain(fs.readFileSync(`node_modules/${name}/LICENSE`, 'utf8').trim());
  }
});

test('the examples compile against it, and run', async () => {
  const files = fs.readdirSync('examples');
  for (const file of files)
    fs.copyFileSync(path.join(project, 'node_modules/mqstore/examples', file), path.join(project, file));
  compile(project, files);
  const run = (name, ...args) => succeed([process.execPath, `${name}.mjs`, ...args], { cwd: project });
  const [healthy, stalled] = ['healthy-4.9.7', 'stalled-4.5.2'].map((name) => sampleOn(host, name));
  const records = healthy.records();
  const { groups } = JSON.parse(succeed([`${project}/node_modules/.bin/mqstore`, 'info', healthy.store, '--json']));
  expect(run('lag', healthy.store)).toContain(
    `billing: ${groups
      .find(({ group }) => group === 'billing')
      .topics.flatMap(({ queues }) => queues)
      .reduce((sum, { lag, offset }) => sum + (offset === null ? 0 : lag), 0)}\n`,
  );
  expect(run('repair', stalled.store)).toBe('Recovered 113. 0 errors are left.\n');
  const counts = JSON.parse(run('decode', healthy.file('commitlog/00000000000000000000')));
  expect(counts.orders).toBe(
    records.filter(({ topic, commitLogOffset }) => topic === 'orders' && commitLogOffset < 65536).length,
  );

  const [position, { commitLogOffset }] = [path.join(host, 'position'), records.at(-1)];
  const child = spawn(process.execPath, ['follow.mjs', healthy.store, position], { cwd: project });
  let output = '';
  child.stdout.on('data', (text) => (output += text).includes(`:${commitLogOffset},`) && child.kill());
  expect(await once(child, 'close')).toEqual([0, null]);
  expect([output.trim().split('\n').length, fs.readFileSync(position, 'utf8')]).toEqual([
    records.length,
    `${commitLogOffset + 1}`,
  ]);
});

test('the programs of the released manual compile and run', () => {
  const folder = 'test/fixtures/released-manual';
  const programs = fs.readdirSync(folder).map((name) => {
    const { store } = sampleOn(host, 'stalled-4.5.2');
    const source = fs.readFileSync(path.join(folder, name), 'utf8').replaceAll('/data/store', store);
    fs.writeFileSync(path.join(project, `${name}.mts`), source);
    return name;
  });
  compile(
    project,
    programs.map((name) => `${name}.mts`),
  );
  const outputs = programs.map((name) => succeed([process.execPath, `${name}.mjs`], { cwd: project }));
  expect(outputs).toEqual(
    [/status: 'beyond-files'/, /recovered: 113/, /SCHEDULE_TOPIC_XXXX/, /25477423n/].map((pattern) =>
      expect.stringMatching(pattern),
    ),
  );
});

const ADDON = 'node_modules/fs-native-extensions';

test.each([
  ['absent', (copy) => fs.rmSync(path.join(copy, ADDON), { recursive: true })],
  [
    'unloadable',
    (copy) => fs.truncateSync(path.join(copy, ADDON, 'prebuilds/linux-x64/fs-native-extensions.node'), 16),
  ],
  ['for leases absent', (copy) => fs.rmSync(path.join(copy, 'node_modules/koffi'), { recursive: true })],
])('with the addon %s, reading works and writing needs --broker-is-stopped', (name, spoil) => {
  const copy = path.join(host, name);
  fs.cpSync(project, copy, { recursive: true, verbatimSymlinks: true });
  spoil(copy);
  const { store } = sampleOn(host, 'stalled-4.5.2');
  const run = (code, ...args) =>
    JSON.parse(expectExit(code, exec([path.join(copy, 'node_modules/.bin/mqstore'), ...args, store, '--json'])).stdout);

  const before = tree(store);
  expect(run(1, 'verify').findings[0].code).toBe('delay-offset-beyond-queue');
  expect(run(0, 'repair-delay', '--dry-run').cost.recovered).toBe(113);
  expect(run(3, 'repair-delay').error.code).toBe('lock-untestable');
  expect(tree(store)).toEqual(before);
  expect(run(0, 'repair-delay', '--broker-is-stopped').applied).toBe(true);
  expect(run(3, 'undo').error.code).toBe('lock-untestable');
  run(0, 'undo', '--broker-is-stopped');
  expect(tree(store)).toEqual(before);
});
