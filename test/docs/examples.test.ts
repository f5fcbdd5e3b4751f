import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text as textOf } from 'node:stream/consumers';
import fs from 'node:fs';
import path from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { BIN } from '../support/cli.js';
import { scratch, unpack } from '../support/fixtures.js';
import { examples } from './examples.js';
import { MANUAL } from './pages.js';
import { sceneOf } from './scenes.js';

/** Lays a scene out in a folder that stands for `/`. Returns a shell there, and `real`, which puts a text into it. */
async function stage({ sample = 'stalled-4.5.2', replica, prepare }) {
  const root = scratch();
  const copy = unpack(sample, root);
  const put = (files) => {
    for (const [name, content] of Object.entries(files)) {
      fs.mkdirSync(path.dirname(path.join(root, name)), { recursive: true });
      fs.writeFileSync(path.join(root, name), content);
    }
  };
  const log = copy.file(sample.startsWith('dledger') ? 'dledger-n0/data' : 'commitlog');
  const logTimes = fs.readdirSync(log).map((name) => fs.statSync(`${log}/${name}`).mtimeMs);
  for (const dir of ['mnt/spare', 'node_modules']) fs.mkdirSync(`${root}/${dir}`, { recursive: true });
  const words = (await prepare?.({ ...copy, put })) ?? {};
  const conf = fs.readFileSync(copy.conf);
  put({ 'broker.conf': conf, 'conf/broker.conf': conf });
  fs.symlinkSync(process.cwd(), `${root}/node_modules/mqstore`);
  if (replica) fs.renameSync(`${copy.dir}/${replica}`, `${root}/mnt/${replica}`);
  fs.renameSync(copy.dir, `${root}/data`);

  const env = {
    PATH: `${path.dirname(process.execPath)}:${process.env.PATH}`,
    HOME: root,
    TZ: 'UTC',
    NODE_OPTIONS: `--require "${import.meta.dirname}/clock.cjs"`,
    EXAMPLE_TIME: Math.round(Math.max(...logTimes)) + 600_000,
  };
  const prelude = `set -o pipefail; exec 2>&1; mqstore() { node "${BIN}" "$@"; }; type jq >/dev/null || jq() { cat; }`;
  return {
    put,
    real: (text) =>
      Object.entries(words)
        .reduce((each, [madeUp, word]) => each.replaceAll(madeUp, word), text)
        .replace(/(?<=[ '])\/(?=(data|mnt)\/)/g, `${root}/`),
    async shell(line) {
      const child = spawn('bash', ['-c', `${prelude}; ${line}`], {
        cwd: root,
        env,
        stdio: ['ignore', 'pipe', 'ignore'],
      });
      const [stdout, [status]] = await Promise.all([textOf(child.stdout), once(child, 'close')]);
      return { status, output: stdout.replaceAll(root, '') };
    },
  };
}

/** The shown lines must be in the output, in order. They may be wrapped, and `...` stands for anything. */
function expectShown(output, shown) {
  const flat = (text) => ` ${text} `.replace(/\s+/g, ' ');
  let rest = flat(output);
  for (const part of shown.flatMap((line) => flat(line).split('...')).filter((each) => each.trim())) {
    expect(rest.includes(part), `"${part}" is not in its place in:\n${output}`).toBe(true);
    rest = rest.slice(rest.indexOf(part) + part.trimEnd().length);
  }
}

const EXAMPLES = examples();

test.each(EXAMPLES.map((block) => [block.source, block.code.split('\n')[0], block]))('%s: %s', async (_, __, block) => {
  const scene = sceneOf(block) ?? {};
  const { put, real, shell } = await stage(scene);
  if (block.language === 'js') put({ 'example.mjs': real(block.code) });
  const outputs = [];
  for (const [i, { line, shown }] of block.commands.entries()) {
    const { status, output } = await shell(real(line));
    expect(status, `${line}\n${output}`).toBe(scene.exits?.[i] ?? 0);
    expectShown(output, shown);
    outputs.push(output);
  }
  if (scene.prints) expect(outputs.join('')).toMatch(scene.prints);
});

test("the library's examples pass a strict type check", () => {
  const dir = scratch();
  const files = EXAMPLES.filter(({ language }) => language === 'js').map(({ source, code }, i) => {
    const file = `${dir}/${path.basename(source)}.${i}.mts`;
    fs.writeFileSync(file, code);
    return file;
  });
  const program = ts.createProgram(files, {
    strict: true,
    target: ts.ScriptTarget.ESNext,
    module: ts.ModuleKind.NodeNext,
    types: ['node'],
    typeRoots: [path.resolve('node_modules/@types')],
    paths: { mqstore: [path.resolve('src/index.ts')], 'mqstore/formats': [path.resolve('src/formats/index.ts')] },
  });
  const errors = files.flatMap((file) => program.getSemanticDiagnostics(program.getSourceFile(file)));
  expect(
    errors.map((error) => `${error.file.fileName}: ${ts.flattenDiagnosticMessageText(error.messageText, ' ')}`),
  ).toEqual([]);
});

test('docs/json.md names the fields of every JSON document', async () => {
  const { text } = MANUAL.find(({ file }) => file === 'docs/json.md');
  const rows = text.split('\n');
  const { real, shell } = await stage({});
  for (const [command, args = '/data/store'] of [
    ['verify'],
    ['info'],
    ['trace', 'l3-stuck-29 /data/store'],
    ['traffic'],
    ['compare --digest', 'a.digest /data/store'],
    ['compare', 'a.digest /data/store'],
    ['explain', 'config-wiped'],
    ['kafka-latency', 'node_modules/mqstore/test/fixtures/kafka-request-3.9.1.log.gz'],
    ['repair', '/data/store --dry-run'],
    ['undo --list'],
    ['undo'],
  ]) {
    const fields = Object.keys(JSON.parse((await shell(real(`mqstore ${command} ${args} --json`))).output));
    const row = rows.find((each) => each.split('|')[1]?.includes(`\`${command}\``));
    expect(
      fields.filter((field) => !row.includes(`\`${field}\``) && !/^(schemaVersion|ok|store)$/.test(field)),
      command,
    ).toEqual([]);
  }
});
