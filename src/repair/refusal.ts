import { MqstoreError } from '../formats/errors.js';

/** A repair or undo that will not run as asked: a broker is in the way, or a choice is the user's. The store is untouched. */
export class RefusalError extends MqstoreError {
  override name = 'RefusalError';
}
