import path from 'node:path';
import { MqstoreError } from '../formats/errors.js';
import { ifPossible } from './errors.js';
import { upFrom } from './owners.js';
import { isDirectory, listNames, statOf } from './read.js';
import { say } from '../formats/voice.js';
import type { ErrorCode } from '../formats/error-codes.js';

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
  if (!stats) fail('store-not-found', say(`${dir} does not exist.`, `${dir} 不存在。`), above);
  if (above)
    fail(
      'not-a-store',
      say(`${dir} is inside a store, not the store itself.`, `${dir} 在存储目录之内，不是存储目录本身。`),
      above,
    );
  if (!stats.isDirectory())
    fail('not-a-store', say(`${dir} is a file, and a store is a folder.`, `${dir} 是文件，而存储是一个目录。`));
  if (listNames(dir).length === 0)
    fail(
      'not-a-store',
      say(
        `${dir} is empty. If it is a mount point, is the volume mounted?`,
        `${dir} 是空的。如果它是挂载点，磁盘挂载了吗？`,
      ),
    );
  const below = storeBelow(dir, 2);
  if (below)
    fail(
      'not-a-store',
      say(`${dir} is not a store, but there is one inside it.`, `${dir} 不是存储目录，但它的某个子目录是。`),
      below,
    );
  fail(
    'not-a-store',
    say(
      `${dir} is not a RocketMQ store: it has no commitlog, consumequeue or config/topics.json.`,
      `${dir} 不是 RocketMQ 的存储目录：其中没有 commitlog、consumequeue 或 config/topics.json。`,
    ),
  );
}

function fail(code: ErrorCode, cause: string, suggestion?: string): never {
  const nextStep = suggestion
    ? say(`Did you mean ${suggestion}?`, `你是指 ${suggestion} 吗？`)
    : say(
        "Give the folder that the broker's storePathRootDir names (~/store by default).",
        '请给出 Broker 的 storePathRootDir 所指的目录（默认是 ~/store）。',
      );
  throw new MqstoreError(code, say(`${cause} ${nextStep}`, `${cause}${nextStep}`));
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
