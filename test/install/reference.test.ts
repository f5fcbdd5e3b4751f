// docs/api.md comes from the built types. `npm run api` rewrites it.
import ts from 'typescript';
import { expect, test } from 'vitest';

const program = ts.createProgram(['dist/index.d.ts', 'dist/formats.d.ts'], {
  module: ts.ModuleKind.NodeNext,
  types: [],
});
const checker = program.getTypeChecker();

function exportsOf(entry) {
  return checker
    .getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(`dist/${entry}.d.ts`)))
    .map((alias) => {
      const symbol = checker.getAliasedSymbol(alias);
      const text = ts.displayPartsToString(symbol.getDocumentationComment(checker)).replace(/\s+/g, ' ');
      return { name: alias.name, symbol, node: symbol.declarations[0], text };
    })
    .sort((a, b) => a.name.localeCompare(b.name, 'en'));
}

const cell = (text) => text.replaceAll('|', '\\|');
const table = (header, rows) =>
  [
    `| ${header.join(' | ')} |`,
    `|${'---|'.repeat(header.length)}`,
    ...rows.map((row) => `| ${row.map(cell).join(' | ')} |`),
  ].join('\n');
const names = (list) => list.map(({ name }) => `\`${name}\``).join(', ');

function callOf({ name, node, text }) {
  const parameters = node.parameters.map(
    (each) =>
      `${ts.isIdentifier(each.name) ? each.name.text : each.type.getText().endsWith('Options') ? 'options' : each.name.getText().replace(/\s+/g, ' ').replace(/,? }/, ' }')}${each.questionToken ? '?' : ''}`,
  );
  return [`\`${name}(${parameters.join(', ')})\``, `\`${node.type.getText().replace(/\s+/g, ' ')}\``, text];
}

test('docs/api.md is the reference of the built package', async () => {
  const [all, formats] = ['index', 'formats'].map(exportsOf);
  const main = all.filter(({ name }) => !formats.some((each) => each.name === name));
  const functionsOf = (list) => list.filter(({ node }) => ts.isFunctionDeclaration(node));
  expect(
    functionsOf(all)
      .filter(({ text }) => text === '')
      .map(({ name }) => name),
  ).toEqual([]);
  const section = (list) => [
    table(['Function', 'Gives', 'Does'], functionsOf(list).map(callOf)),
    `Classes: ${names(list.filter(({ node }) => ts.isClassDeclaration(node)))}.`,
    `Types: ${names(list.filter(({ symbol }) => !(symbol.flags & ts.SymbolFlags.Value)))}.`,
  ];
  const methods = all
    .find(({ name }) => name === 'Store')
    .node.members.filter(ts.isMethodSignature)
    .map((node) => {
      const text = ts.displayPartsToString(checker.getSymbolAtLocation(node.name).getDocumentationComment(checker));
      return callOf({ name: node.name.text, node, text });
    });
  const codes = ['FormatErrorCode', 'RefusalCode', 'ErrorCode'].map((type) => {
    const { node, text } = all.find(({ name }) => name === type);
    return `- \`${type}\`. ${text} ${names(node.type.types.map((each) => ({ name: each.literal?.text ?? each.getText() })))}.`;
  });
  const page = [
    '# API',
    'This page is generated from the type declarations, which also describe each field. [Library](library.md) shows how to use it.',
    ...['## mqstore', ...section(main), '## Store', table(['Method', 'Gives', 'Does'], methods)],
    ...[
      '## mqstore/formats',
      '`mqstore` exports all of these too.',
      ...section(formats),
      '## Error codes',
      `${codes.join('\n')}\n`,
    ],
  ];
  await expect(page.join('\n\n')).toMatchFileSnapshot('../../docs/api.md');
});
