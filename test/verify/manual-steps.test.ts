// Advice is a repair too: a step that changes a store or a conf by hand needs a proof on real brokers.
import fs from 'node:fs';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { STEPS } from '../broker/support/steps.js';

const SOURCES = ['src/broker', 'src/subjects', 'src/verify'];
/** A plan's steps say what the repair itself does. */
const OF_PLANS = /\/(plan|recover)(\/|\.ts)/;

const IS_MANUAL =
  /\b(move|remove|delete)\b.*\b(out of|away|aside)\b|\bcopy (the|that|a|0) |\b(set|raise|lower|add|give)\b.*(=|broker\.conf)|\bSave the file|\bWrite \S+ to it|mqadmin|by hand|in an editor/i;

/** Texts that look like such a step and have no proof, each with the reason. */
const EXEMPT = {
  'Correct the file in an editor.': "the edit is the operator's own",
  'move that file out of the store, and run repair': 'a lost table, which the tests of databases repair',
  'Set 0 in broker.conf': 'setFileSize, with its lines filled in',
  'Set combineCQPreferCQType=default': 'the default, with which the tests of double write run',
  'set both files aside': 'repair does it',
};

/** Each string in a file, with 0 for what is filled in. */
function stringsIn(file) {
  const found = [];
  (function visit(node) {
    if (ts.isCallExpression(node) && node.expression.text === 'say') return visit(node.arguments[0]);
    if (ts.isStringLiteralLike(node)) found.push(node.text);
    if (ts.isTemplateExpression(node))
      found.push([node.head, ...node.templateSpans.map(({ literal }) => literal)].map(({ text }) => text).join('0'));
    ts.forEachChild(node, visit);
  })(ts.createSourceFile(file, fs.readFileSync(file, 'utf8'), ts.ScriptTarget.Latest));
  return found;
}

const filesIn = (source) =>
  (source.endsWith('.ts')
    ? [source]
    : fs.readdirSync(source, { recursive: true }).map((name) => `${source}/${name}`)
  ).filter((file) => file.endsWith('.ts'));

test('each manual step of a finding is one that a broker test takes', () => {
  const manual = SOURCES.flatMap(filesIn)
    .filter((file) => !OF_PLANS.test(file))
    .flatMap(stringsIn)
    .filter((text) => IS_MANUAL.test(text));
  const isKnown = (text) =>
    Object.values(STEPS).some(([words]) => words.test(text)) || Object.keys(EXEMPT).some((part) => text.includes(part));
  expect(manual.length).toBeGreaterThan(20);
  expect(manual.filter((text) => !isKnown(text))).toEqual([]);

  const named = filesIn('test/broker')
    .filter((file) => file.endsWith('.test.ts'))
    .flatMap(stringsIn);
  expect(Object.keys(STEPS).filter((name) => !named.includes(name))).toEqual([]);
});
