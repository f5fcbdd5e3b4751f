// A project that depends on the package.
import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { sampleOn, succeed } from './host.js';

export function installInto(project, source) {
  fs.mkdirSync(project);
  fs.writeFileSync(path.join(project, 'package.json'), '{ "private": true }');
  succeed(['npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', source], { cwd: project });
}

/** A PATH with `node` alone. The unprivileged user may have no access to where ours is installed. */
export function pathWithNode(host) {
  const dir = fs.mkdtempSync(path.join(host, 'path-'));
  fs.chmodSync(dir, 0o755);
  fs.copyFileSync(process.execPath, path.join(dir, 'node'));
  return { PATH: dir };
}

const PROGRAM = `
import { FormatError, verify, type VerifyReport } from 'mqstore';
import * as formats from 'mqstore/formats';

// @ts-expect-error The types are not \`any\`.
export const mistake = () => verify(1);

void verify(process.argv[2]!, { maxRate: 1e9 }).then(({ findings }: VerifyReport) => {
  console.log(typeof require, findings[0]?.code, formats.FormatError === FormatError);
});`;

export function compile(project, files) {
  const types = ['--types', 'node', '--typeRoots', path.resolve('node_modules/@types')];
  const options = ['--strict', '--module', 'node16', '--lib', 'es2022', '--target', 'es2022', ...types];
  succeed([path.resolve('node_modules/.bin/tsc'), ...options, ...files], { cwd: project });
}

/** Compiles one program to ESM and to CommonJS against the installed types, and runs both. */
export function expectTypedImports(host, project) {
  const files = ['main.mts', 'main.cts'];
  for (const file of files) fs.writeFileSync(path.join(project, file), PROGRAM);
  compile(project, files);
  const { store } = sampleOn(host, 'stalled-4.5.2');
  const run = (file) => succeed([process.execPath, file, store], { cwd: project });
  expect(run('main.mjs')).toBe('undefined delay-offset-beyond-queue true\n');
  expect(run('main.cjs')).toBe('function delay-offset-beyond-queue true\n');
}
