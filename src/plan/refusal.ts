import type { RefusalCode } from '../formats/error-codes.js';
import { MqstoreError } from '../formats/errors.js';
import { type Said, say } from '../formats/voice.js';

/** A repair or undo that will not run as asked: a broker is in the way, or a choice is the user's. The store is untouched. */
export class RefusalError extends MqstoreError {
  override name = 'RefusalError';
  declare readonly code: RefusalCode;
}

export function refusal(code: RefusalCode, message: Said, options?: ErrorOptions): RefusalError {
  return new RefusalError(code, message, options);
}

export function storeChanged(what: string): RefusalError {
  return refusal(
    'store-changed',
    say(
      `The store has changed since it was read: ${what}. Run the repair again.`,
      `存储在读取之后发生了变化：${what}。请重新运行修复。`,
    ),
  );
}
