// The compiler finds a missing translation. These find one that has lost a part.
import fs from 'node:fs';
import ts from 'typescript';
import { expect, test } from 'vitest';

function callsIn(file, isWanted) {
  const [source, found] = [ts.createSourceFile(file, fs.readFileSync(file, 'utf8'), ts.ScriptTarget.Latest, true), []];
  (function visit(node) {
    if ((ts.isCallExpression(node) || ts.isNewExpression(node)) && isWanted(node.expression.getText()))
      found.push(node);
    ts.forEachChild(node, visit);
  })(source);
  return found;
}

const FILES = fs
  .readdirSync('src', { recursive: true })
  .filter((name) => name.endsWith('.ts'))
  .map((name) => `src/${name}`);

test('each translation has the flags, the fields and the settings of its original', () => {
  const partsOf = (node) => {
    const text = node.getText().replace(/\$\{option\('([^']+)'[^}]*\}/g, '$1');
    const words = text.replace(/\$\{[^{}]*\}/g, '').match(/<[:#@%][\w-]+>|\b[a-z]+(?:[A-Z][a-z]+){2,}\b(?!\()/g) ?? [];
    return [...new Set([...words, ...(text.match(/--[a-z][a-z-]+/g) ?? [])])];
  };
  const calls = FILES.filter((file) => fs.readFileSync(file, 'utf8').includes('say(')).flatMap((file) =>
    callsIn(file, (name) => name === 'say'),
  );
  expect(calls.length).toBeGreaterThan(1000);
  const lacking = calls.filter(({ arguments: [english, chinese] }) =>
    partsOf(english).some((part) => !chinese.getText().includes(part)),
  );
  expect(lacking.map((call) => call.getText())).toEqual([]);
});

test('no text of the help is English only', () => {
  const describes = (name) =>
    /(\.(option|requiredOption|argument|description)|^Option|^Argument|^addCommand|^target)$/.test(name);
  const texts = FILES.filter((file) => file.startsWith('src/cli/'))
    .flatMap((file) => callsIn(file, describes))
    .flatMap((call) => call.arguments);
  expect(texts.length).toBeGreaterThan(200);
  expect(
    texts.filter((node) => ts.isStringLiteralLike(node) && /^[^-].* [a-z]/.test(node.text)).map(({ text }) => text),
  ).toEqual([]);
});
