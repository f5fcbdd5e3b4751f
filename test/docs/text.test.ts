import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { CATALOGUE } from '../../src/subjects/index.js';
import { examples, PACKAGING } from './examples.js';
import { commandsOf, helpBlocks, MANUAL, markdownIn, page, parser } from './pages.js';
import { sceneOf, SCENES } from './scenes.js';

const named = (name) => MANUAL.find(({ file }) => file === name);
const OURS = MANUAL.filter(({ file }) => !PACKAGING.includes(file));
const COMMANDS = parser().commands;
const NAMES = COMMANDS.map((command) => command.name());

test('every help has an example of its own command', () => {
  for (const { source, code } of helpBlocks())
    expect(code, source).toContain(`mqstore ${source.replace(/^mqstore | ?--help/g, '')}`);
});

test('examples.test.ts can run every block, and has a block for every scene', () => {
  const used = examples().map(sceneOf);
  expect(SCENES.filter((scene) => !used.includes(scene))).toEqual([]);
});

test('the commands in sentences and tables parse', () => {
  const start = new RegExp(`^(mqstore|${NAMES.join('|')}) `);
  const rejected = [...new Set(MANUAL.flatMap(({ spans }) => spans))]
    .filter((span) => start.test(span))
    .flatMap((span) => {
      try {
        parser().parse(span.replace(/^mqstore /, '').match(/<.*?>|\[.*?\]|".*?"|'.*?'|\S+/g), { from: 'user' });
        return [];
      } catch (error) {
        // A sentence may name a flag and leave its value out.
        return error.exitCode === 0 || error.code === 'commander.optionMissingArgument'
          ? []
          : `${span}: ${error.message}`;
      }
    });
  expect(rejected).toEqual([]);
});

test('the flags in sentences and tables exist', () => {
  const known = [
    '--help',
    '--version',
    '--lang',
    ...COMMANDS.flatMap(({ options }) => options.map(({ long }) => long)),
  ];
  const flags = OURS.flatMap(({ spans }) => spans.flatMap((span) => span.match(/^--[\w-]+/) ?? []));
  expect(flags.filter((flag) => !known.includes(flag))).toEqual([]);
});

test("the runbook's findings exist", () => {
  const cells = [...named('docs/runbook.md').text.matchAll(/^\|[^|\n]*\|([^|\n]*)\|[^|\n]*\|$/gm)];
  const codes = cells.flatMap(([, cell]) => cell.match(/(?<=`)[a-z-]+(?=`)/g) ?? []);
  expect(codes).toContain('config-wiped');
  expect(codes.filter((code) => !(code in CATALOGUE))).toEqual([]);
});

test('links and anchors resolve', () => {
  const leadsNowhere = (file, link) => {
    const [name, anchor] = link.split('#');
    const target = name === '' ? file : path.join(path.dirname(file), name);
    return !fs.existsSync(target) || (anchor !== undefined && !page(target).anchors.includes(anchor));
  };
  const readmes = [...markdownIn('test', { recursive: true }), ...markdownIn('bench')].map(page);
  const broken = [...MANUAL, ...readmes].flatMap(({ file, links }) =>
    links.filter((link) => !/^https?:/.test(link) && leadsNowhere(file, link)).map((link) => `${file}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test.each(MANUAL.map(({ file }) => file).filter((file) => file.includes('.zh-CN')))(
  '%s has the commands, links and releases of its original',
  (file) => {
    const original = (name) => name.replace('.zh-CN', '');
    const facts = ({ blocks, spans, links, text }) => ({
      blocks: blocks.map(commandsOf),
      spans: spans.toSorted(),
      links: links.map(original),
      dottedNumbers: text.match(/\d+(\.\d+)+/g).toSorted(),
    });
    const [ours, theirs] = [named(file), named(original(file))];
    expect(facts(ours)).toEqual(facts(theirs));
    expect([ours.links[0], theirs.links[0]]).toEqual([original(file), file].map((name) => path.basename(name)));
  },
);

test('docs/commands.md gives each command its flags, and no others', () => {
  const rows = named('docs/commands.md').text.matchAll(/^\| (`--.*?) \| (.*?) \|/gm);
  const documented = [...rows].flatMap(([, flags, users]) =>
    NAMES.filter((name) => users.includes(`\`${name}\``) !== users.startsWith('all')).flatMap((name) =>
      flags.match(/--[\w-]+/g).map((flag) => `${name} ${flag}`),
    ),
  );
  const real = COMMANDS.flatMap((command) => command.options.map(({ long }) => `${command.name()} ${long}`));
  expect(documented.toSorted()).toEqual(real.toSorted());
});

test('docs/repairs.md has every refusal', () => {
  const codes = /type RefusalCode =([^;]+)/
    .exec(fs.readFileSync('src/formats/error-codes.ts', 'utf8'))[1]
    .match(/[\w-]+/g);
  expect(codes).toContain('broker-running');
  expect(codes.filter((code) => !named('docs/repairs.md').spans.includes(code))).toEqual([]);
});
