import fs from 'node:fs';
import path from 'node:path';
import { ownershipFault } from '../../broker/ownership.js';
import type { DraftFinding } from '../../findings/finding.js';
import { isFolder, type Written } from '../../store/access.js';
import { ifPossible } from '../../store/errors.js';
import { storePath } from '../../store/layout.js';
import { ownerAndMode } from '../../store/owners.js';
import { count, excerpt } from '../../text/wording.js';
import type { CheckContext } from '../subject.js';
import { finding } from './findings.js';
import { say } from '../../formats/voice.js';

const NAMED_ONE_BY_ONE = 3;

export function* checkOwnership(context: CheckContext): Generator<DraftFinding> {
  const fault = ownershipFault(context);
  if (!fault) return;
  const { root } = context.layout;
  const { user, foreign, readOnly, mayRunAsRoot } = fault;
  const all = [...new Set([...foreign, ...readOnly])];
  const first = all[0]!;
  const file = first.path === root ? '.' : storePath(root, first.path);
  const example = `${file === '.' ? 'its top folder' : excerpt(file)} (${ownerAndMode(first)})`;
  const what = all.length === 1 ? example : `${count(all.length, 'path')}, such as ${example}`;
  const doubt = mayRunAsRoot ? ' The broker last ran as root. If it always will, nothing is wrong.' : '';
  // The broker replaces a config file rather than writing to it, and fails only to keep its `.bak`.
  const isConfigOnly = all.every((each) => each.part === path.join(root, 'config') && !isFolder(each));
  // The top folder gets a command of its own, since `-R` there would take in the files of other people.
  const commands = [true, false].flatMap((isTop) => {
    const among = (paths: Written[]) => paths.filter((each) => (each.path === root) === isTop);
    return [
      ...wordsFor('chown', `${user.uid}:${user.gid}`, among(foreign)),
      ...wordsFor('chmod', 'u+rwX', among(readOnly)),
    ];
  });
  yield finding('store-not-writable', `The store is that of uid ${user.uid}, who may not write to ${what}.${doubt}`, {
    file,
    severity: mayRunAsRoot || isConfigOnly || context.broker ? 'warning' : 'error',
    consequence: isConfigOnly
      ? say(
          'The broker can fail to save its offsets, topics or groups.',
          'Broker 可能无法保存消费位点、Topic 或消费组。',
        )
      : undefined,
    shell: commands,
  });
}

/** Ids are numbers, since this machine's names may not be the broker's. Links are resolved: `-R` does not follow them. */
function wordsFor(program: string, argument: string, paths: Written[]): string[][] {
  if (paths.length === 0) return [];
  const words =
    paths.length <= NAMED_ONE_BY_ONE
      ? [argument, ...paths.map((each) => each.path)]
      : [
          '-R',
          argument,
          ...[...new Set(paths.map(({ part }) => part))].map((part) => ifPossible(() => fs.realpathSync(part)) ?? part),
        ];
  return [[program, ...words]];
}
