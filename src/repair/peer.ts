import { MqstoreError } from '../formats/errors.js';
import { readLayout, type StoreLayout } from '../store/layout.js';
import { isSameStore, sharesLog } from '../store/peer.js';
import { RefusalError } from './refusal.js';

/** Opens the store that `--peer` names, which must be shown to share this log. */
export function openPeer(layout: StoreLayout, store: string | undefined): StoreLayout | undefined {
  if (store === undefined) return undefined;
  if (store === '') throw new MqstoreError('bad-option', 'The path of the peer is empty. Is a shell variable unset?');
  const peer = readLayout(store, {});
  if (isSameStore(layout, peer))
    throw new MqstoreError('bad-option', "--peer names this very store. Give a replica's, or a backup.");
  if (!sharesLog(layout, peer)) {
    const message = `${peer.root} has no record in common with this store's log, so it cannot be shown to be a replica. Give a store of the same broker group that holds some of the same log files.`;
    throw new RefusalError('peer-unrelated', message);
  }
  return peer;
}
