// Holds the public surface to the reports in api/. `npm run api` rewrites them.
import fs from 'node:fs';
import path from 'node:path';
import { Extractor, ExtractorConfig } from '@microsoft/api-extractor';
import { expect, test } from 'vitest';
import { createProgram } from '../../src/cli/main.js';
import { EXIT, Session } from '../../src/cli/session.js';
import { scratch } from '../support/fixtures.js';

test.each(['index', 'formats'])('the types of %s', async (entry) => {
  const folder = scratch();
  const types = path.resolve(`dist/${entry}.d.ts`);
  const silent = { logLevel: 'none', addToApiReportFile: false };
  const config = ExtractorConfig.prepare({
    packageJsonFullPath: path.resolve('package.json'),
    configObject: {
      projectFolder: process.cwd(),
      mainEntryPointFilePath: types,
      newlineKind: 'lf',
      compiler: {
        overrideTsconfig: { files: [types], compilerOptions: { module: 'nodenext', lib: ['es2023'], types: ['node'] } },
      },
      apiReport: {
        enabled: true,
        reportFileName: entry,
        reportFolder: folder,
        reportTempFolder: path.join(folder, 'temp'),
      },
      messages: {
        extractorMessageReporting: { default: silent, 'ae-forgotten-export': { ...silent, logLevel: 'error' } },
        tsdocMessageReporting: { default: silent },
      },
    },
  });
  const { succeeded } = Extractor.invoke(config, {
    localBuild: true,
    messageCallback: (message) => (message.handled = message.logLevel !== 'error'),
  });
  expect(succeeded).toBe(true);
  // Whether a member has a comment is no part of the surface.
  const report = fs
    .readFileSync(path.join(folder, `${entry}.api.md`), 'utf8')
    .replaceAll(/^ *\/\/ (@public( \(undocumented\))?|\(undocumented\))\n/gm, '');
  await expect(report).toMatchFileSnapshot(`../../api/${entry}.api.md`);
});

function describeInput(syntax, { mandatory, argChoices, defaultValue }) {
  const notes = [
    mandatory && 'required',
    argChoices && `one of ${argChoices.join(', ')}`,
    defaultValue !== undefined && `default ${JSON.stringify(defaultValue)}`,
  ];
  return `  ${[syntax, ...notes.filter(Boolean)].join('; ')}\n`;
}

function describeCommand(command) {
  const inputs = [
    ...command.registeredArguments.map((argument) => {
      const name = `${argument.name()}${argument.variadic ? '...' : ''}`;
      return describeInput(argument.required ? `<${name}>` : `[${name}]`, argument);
    }),
    ...command.options.map((option) => describeInput(option.flags, option)).sort(),
  ];
  return `${[command.name(), ...command.aliases()].join(', ')}\n${inputs.join('')}`;
}

test('the commands, their flags and the exit codes', async () => {
  const program = createProgram(new Session(false));
  const exits = Object.entries(EXIT).map(([name, code]) => `  ${code} ${name}\n`);
  const report = [...[program, ...program.commands].map(describeCommand), `exit codes\n${exits.join('')}`];
  await expect(report.join('\n')).toMatchFileSnapshot('../../api/cli.txt');
});
