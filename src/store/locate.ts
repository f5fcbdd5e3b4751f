import path from 'node:path';
import { MqstoreError } from '../formats/errors.js';
import { ifPossible } from './errors.js';
import { upFrom } from './owners.js';
import { isDirectory, listNames, statOf } from './read.js';

const MARKS = [
  'commitlog',
  'consumequeue',
  'config/topics.json',
  'config/consumerOffset.json',
  'config/delayOffset.json',
];

export function isStore(dir: string): boolean {
  return MARKS.some((mark) => statOf(path.join(dir, mark)) !== undefined);
}

/** The absolute path of the store at `given`, or an error that says where the store may be instead. */
export function requireStore(given: string): string {
  const dir = path.resolve(given);
  if (isStore(dir)) return dir;
  const above = upFrom(path.dirname(dir)).find((ancestor) => ifPossible(() => isStore(ancestor)));
  const stats = statOf(dir);
  if (!stats) fail('store-not-found', `${dir} does not exist.`, above);
  if (above) fail('not-a-store', `${dir} is inside a store, not the store itself.`, above);
  if (!stats.isDirectory()) fail('not-a-store', `${dir} is a file, and a store is a folder.`);
  if (listNames(dir).length === 0)
    fail('not-a-store', `${dir} is empty. If it is a mount point, is the volume mounted?`);
  const below = storeBelow(dir, 2);
  if (below) fail('not-a-store', `${dir} is not a store, but there is one inside it.`, below);
  fail('not-a-store', `${dir} is not a RocketMQ store: it has no commitlog, consumequeue or config/topics.json.`);
}

function fail(code: string, cause: string, suggestion?: string): never {
  const nextStep = suggestion
    ? `Did you mean ${suggestion}?`
    : "Give the folder that the broker's storePathRootDir names (~/store by default).";
  throw new MqstoreError(code, `${cause} ${nextStep}`);
}

const MAX_FOLDERS_TRIED = 50;

function storeBelow(dir: string, depth: number): string | undefined {
  const children = (ifPossible(() => listNames(dir)) ?? [])
    .slice(0, MAX_FOLDERS_TRIED)
    .map((name) => path.join(dir, name))
    .filter((child) => ifPossible(() => isDirectory(child)));
  const store = children.find((child) => ifPossible(() => isStore(child)));
  if (store || depth === 1) return store;
  return children.map((child) => storeBelow(child, depth - 1)).find(Boolean);
}
