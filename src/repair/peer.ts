import { badOption } from '../formats/errors.js';
import { RefusalError } from '../plan/refusal.js';
import { regainableFrom } from '../store/given-up.js';
import { readRepairs } from '../store/journals.js';
import { readLayout, type StoreLayout } from '../store/layout.js';
import { walkLog } from '../store/log/log-reader.js';
import { isSameLog, isSameStore } from '../store/peer.js';
import { progressOf } from '../store/replication.js';
import { commandLine } from '../text/commands.js';
import { count } from '../text/wording.js';

/** Opens the store that `--peer` names, which must be shown to share this log. */
export function openPeer(layout: StoreLayout, store: string | undefined): StoreLayout | undefined {
  if (store === undefined) return undefined;
  if (store === '') throw badOption('The path of the peer is empty. Is a shell variable unset?');
  const peer = readLayout(store, {});
  if (isSameStore(layout, peer)) throw badOption("--peer names this very store. Give a replica's, or a backup.");
  if (!isSameLog(layout, peer)) {
    // The repair that dropped a lost tail's units dropped the evidence with them.
    const step =
      adviseUndo(layout, peer, commandLine('undo', layout.root, {})) ??
      'Give a store of the same broker group that holds some of the same log files.';
    const message = `${peer.root} has no record in common with this store's log, and the queues here do not point to its records, so it cannot be shown to be a replica. ${step}`;
    throw new RefusalError('peer-unrelated', message);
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
  return `The peer has ${count(found.messages, 'message')} that repair ${found.id} gave up. Do not start the broker, which ends the chance to get them back: run \`${undo}\` until that repair is undone, and then repair with --peer.`;
}
