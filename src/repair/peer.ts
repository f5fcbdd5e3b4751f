import { badOption } from '../formats/errors.js';
import { option, say } from '../formats/voice.js';
import { refusal } from '../plan/refusal.js';
import { regainableFrom } from '../store/given-up.js';
import { readRepairs } from '../store/journals.js';
import { readLayout, type StoreLayout } from '../store/layout.js';
import { walkLog } from '../store/log/log-reader.js';
import { isSameLog, isSameStore } from '../store/peer.js';
import { progressOf } from '../store/replication.js';
import { commandLine } from '../text/commands.js';
import { count, number } from '../text/wording.js';

/** Opens the store that `--peer` names, which must be shown to share this log. */
export function openPeer(layout: StoreLayout, store: string | undefined): StoreLayout | undefined {
  if (store === undefined) return undefined;
  if (store === '') throw badOption('The path of the peer is empty. Is a shell variable unset?');
  const peer = readLayout(store, {});
  if (isSameStore(layout, peer))
    throw badOption(`${option('--peer')} names this very store. Give a replica's, or a backup.`);
  if (!isSameLog(layout, peer)) {
    // The repair that dropped a lost tail's units dropped the evidence with them.
    const step =
      adviseUndo(layout, peer, commandLine('undo', layout.root, {})) ??
      say(
        'Give a store of the same broker group that holds some of the same log files.',
        '请指定同一副本组中、含有部分相同 CommitLog 文件的存储。',
      );
    const message = say(
      `${peer.root} has no record in common with this store's log, and the queues here do not point to its records, so it cannot be shown to be a replica. ${step}`,
      `${peer.root} 与这份存储的 CommitLog 没有共同的记录，这里的队列也不指向它的记录，所以无法证明它是副本。${step}`,
    );
    throw refusal('peer-unrelated', message);
  }
  return peer;
}

/** The same for each of them, the one that has got furthest first. */
export function openPeers(layout: StoreLayout, stores: string | readonly string[] = []): StoreLayout[] {
  const given = [stores].flat();
  // A node that was emptied has nothing to give, and is no reason to turn the others down.
  const withLog = given.filter((store) => store === '' || !walkLog(readLayout(store, {}), 0, Infinity).next().done);
  const opened = (withLog.length > 0 ? withLog : given).map((store) => openPeer(layout, store)!);
  const peers = opened.filter((peer, i) => opened.findIndex((each) => isSameStore(each, peer)) === i);
  const progress = new Map(peers.length > 1 ? peers.map((peer) => [peer, progressOf(peer)]) : []);
  return peers.sort((a, b) => progress.get(b)![0] - progress.get(a)![0] || progress.get(b)![1] - progress.get(a)![1]);
}

/** Placeholders and a cut tail look sound, so no repair restores them. Only `undo` lets the peer's messages back in. */
export function adviseUndo(layout: StoreLayout, peer: StoreLayout, undo: string): string | undefined {
  const found = regainableFrom(peer, layout, readRepairs(layout.root));
  if (!found) return undefined;
  return say(
    `The peer has ${count(found.messages, 'message')} that repair ${found.id} gave up. Do not start the broker, which ends the chance to get them back: run \`${undo}\` until that repair is undone, and then repair with --peer.`,
    `修复 ${found.id} 放弃了 ${number(found.messages)} 条消息，而对端还有。不要启动 Broker，否则就再也找不回来了：请运行 \`${undo}\`，直到那次修复被撤销，再加上 --peer 修复。`,
  );
}
