import path from 'node:path';
import { badOption, MqstoreError } from '../formats/errors.js';
import { defaultStorePath, readConf } from '../store/conf.js';
import { ifPossible } from '../store/errors.js';
import { isStore } from '../store/locate.js';
import { folderIdentity, isWindows, isWindowsPath } from '../store/platform.js';
import { statOf } from '../store/read.js';
import { shellWord } from '../text/commands.js';
import { say } from '../formats/voice.js';

interface ChosenStore {
  path: string;
  /** How it was found, if the user did not name it. */
  origin?: string;
}

export function describeChoice({ path, origin }: ChosenStore): string {
  return origin === undefined ? path : `${path} (${origin})`;
}

/** For a word that need not be a path at all. */
export function namesStore(word: string): boolean {
  return word !== '' && ifPossible(() => isStore(word)) === true;
}

/** A file that is named as a broker names its logs, rotated or not. */
export function isTextLog(word: string): boolean {
  return /\.log(\.[\d-]+)*(\.gz)?$/.test(word) && ifPossible(() => statOf(word))?.isFile() === true;
}

export function chooseStore(given: string | undefined, conf: string | undefined, willWrite: boolean): ChosenStore {
  if (given === '') throw badOption('The path of the store is empty. Is a shell variable unset?');
  if (given !== undefined && isTextLog(given)) {
    const advice = say(
      `To read a broker's log, run \`mqstore explain ${shellWord(given)}\`.`,
      `要解读 Broker 的日志，请运行 \`mqstore explain ${shellWord(given)}\`。`,
    );
    throw new MqstoreError(
      'not-a-store',
      say(
        `${given} is a text log, not a store or one of its files. ${advice}`,
        `${given} 是文本日志，不是存储或其中的文件。${advice}`,
      ),
    );
  }
  if (given !== undefined) return { path: path.resolve(given) };
  const nearby = [
    { path: process.cwd(), origin: say('the current folder', '当前目录') },
    { path: path.resolve('store'), origin: './store' },
  ].find((candidate) => isStore(candidate.path));

  const configured = conf === undefined ? undefined : readConf(conf).settings.storePathRootDir;
  if (nearby) {
    if (configured === undefined || !isStore(configured) || folderIdentity(configured) === folderIdentity(nearby.path))
      return nearby;
    throw badOption(`There are two stores: ${nearby.path}, and ${configured} in broker.conf. Name the one you mean.`);
  }
  if (configured !== undefined) {
    if (!isWindowsPath(configured) || isWindows())
      return { path: path.resolve(configured), origin: say('from broker.conf', '来自 broker.conf') };
    throw notFound(
      say(
        `broker.conf has the store on Windows, at ${configured}. Give its path here.`,
        `broker.conf 中的存储路径是 Windows 上的 ${configured}。请给出它在本机的路径。`,
      ),
    );
  }

  const home = defaultStorePath();
  if (!isStore(home))
    throw notFound(
      say(
        `There is no store in the current folder, in ./store or in ${home}. Give its path.`,
        `当前目录、./store 和 ${home} 都不是存储目录。请给出它的路径。`,
      ),
    );
  if (willWrite) {
    throw badOption(`There is no store here, and a command that writes does not assume ${home}. Give its path.`);
  }
  return { path: home, origin: say("the broker's default", 'Broker 的默认位置') };
}

const notFound = (message: string) => new MqstoreError('store-not-found', message);
