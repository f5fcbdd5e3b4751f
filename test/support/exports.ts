import fs from 'node:fs';
import path from 'node:path';
import { scratch } from './fixtures.js';
import { runInProcess } from './in-process.js';

export function saved(content) {
  const file = path.join(scratch(), 'export.jsonl');
  fs.writeFileSync(file, content);
  return file;
}

/** Saves the output of `dump --json`. Resolves with the `file`, its `text`, its `lines`, and any `summary`. */
export async function exportOf({ store }, ...flags) {
  const { status, stdout: text, stderr } = await runInProcess(['dump', store, ...flags, '--json']);
  if (status !== 0) throw new Error(text.slice(-500) + stderr);
  const all = text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  return {
    file: saved(text),
    text,
    stderr,
    lines: all.filter(({ summary }) => !summary),
    summary: all.at(-1)?.summary,
  };
}
