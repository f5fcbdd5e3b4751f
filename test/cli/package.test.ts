import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { open } from '../support/samples.js';

const node = (type, script, ...args) =>
  execFileSync(process.execPath, [`--input-type=${type}`, '-e', script, ...args], { encoding: 'utf8' });

test.each([
  ['module', (name) => `await import('${name}')`],
  ['commonjs', (name) => `require('${name}')`],
])('the built package repairs a store as %s, and its two entries share their errors', (type, load) => {
  const script = `(async () => {
    const [mqstore, formats] = [${load('mqstore')}, ${load('mqstore/formats')}];
    const plan = await mqstore.planDelayRepair(process.argv[1]);
    const { applied } = await mqstore.applyRepair(plan);
    console.log(plan.cost.recovered, applied, (await mqstore.verify(process.argv[1])).ok, formats.FormatError === mqstore.FormatError);
  })()`;
  expect(node(type, script, open('promoted-slave-4.5.2').store)).toBe('12 true true true\n');
});

test('mqstore/formats needs no files, workers or addon', () => {
  const imports = (file) =>
    [...fs.readFileSync(`dist/${file}`, 'utf8').matchAll(/(?:from|import) "(.+)";/g)].flatMap(([, name]) =>
      name.startsWith('.') ? imports(name) : name,
    );
  expect([...new Set(imports('formats.js'))].sort()).toEqual([
    'binary-parser',
    'chardet',
    'dot-properties',
    'node:buffer',
    'node:zlib',
  ]);
});

test('the CLI starts from the bytecode that the build left for this Node', () => {
  const [bytecode] = fs.readdirSync('dist').filter((name) => name.startsWith(`cli-${process.version}-`));
  const stdout = execFileSync(process.execPath, ['--profile-deserialization', 'bin/mqstore.js', '--version']);
  expect(`${stdout}`).toContain(`Deserializing from ${fs.statSync(`dist/${bytecode}`).size} bytes took`);
});
