import path from 'node:path';
import {
  decodeBrokerIdentity,
  judgeEpochFile,
  type BrokerIdentity,
  type Epoch,
  type EpochFile,
} from '../formats/controller.js';
import { readCheckpoint } from './checkpoint.js';
import { isInside, isRootOfConf, moveWithRoot } from './conf.js';
import { storePath, type StoreLayout } from './layout.js';
import { readSmall, statOf } from './read.js';

/** Room for tens of thousands of elections. */
const MAX_FILE_SIZE = 1 << 20;

type Copy = { file: string } & (EpochFile | { state: 'absent' });

/** Paths are as reports show them. */
export interface ControllerFiles {
  main: Copy;
  backup: Copy;
  /** The copy that the broker will use, if there is one with an entry. */
  loaded: { file: string; epochs: Epoch[] } | undefined;
  /** Undefined if there is no such file. Without a `value` it cannot be read. */
  identity: { file: string; value: BrokerIdentity | undefined } | undefined;
  /** As last saved. A master that is alone in its group does not keep it up. */
  confirmOffset: number;
}

function pathsOf({ root, settings }: StoreLayout): { epochs: string; identity: string } {
  const place = (configured: string | undefined, name: string) => {
    const usual = path.join(root, name);
    const file = configured ? moveWithRoot(configured, settings.storePathRootDir, root) : usual;
    // As with the log, a copy's own file wins over one that may be the original's.
    const mayBeOthers = !isInside(root, file) && !isRootOfConf(root, settings);
    return mayBeOthers && (statOf(usual) ?? statOf(`${usual}.bak`)) ? usual : file;
  };
  return {
    epochs: place(settings.storePathEpochFile, 'epochFileCheckpoint'),
    identity: place(settings.storePathBrokerIdentity, 'brokerIdentity'),
  };
}

export function isControlled(layout: StoreLayout): boolean {
  const { epochs, identity } = pathsOf(layout);
  return layout.settings.enableControllerMode ?? [epochs, identity].some((file) => statOf(file) !== undefined);
}

/** Undefined unless the broker is in controller mode. */
export function readControllerFiles(layout: StoreLayout): ControllerFiles | undefined {
  if (!isControlled(layout)) return undefined;
  const paths = pathsOf(layout);
  const readCopy = (file: string): Copy => {
    const bytes = readSmall(file, MAX_FILE_SIZE);
    return { file: storePath(layout.root, file), ...(bytes ? judgeEpochFile(bytes) : { state: 'absent' }) };
  };
  const [main, backup] = [readCopy(paths.epochs), readCopy(`${paths.epochs}.bak`)];
  const usable = [main, backup].flatMap((copy) => (copy.state === 'read' && copy.epochs.length > 0 ? copy : []));
  const identity = readSmall(paths.identity, MAX_FILE_SIZE);
  return {
    main,
    backup,
    loaded: main.state === 'rejected' && main.throws ? undefined : usable[0],
    identity: identity && { file: storePath(layout.root, paths.identity), value: decodeBrokerIdentity(identity) },
    confirmOffset: Math.max(0, Number(readCheckpoint(layout.root).confirmOffset)),
  };
}
