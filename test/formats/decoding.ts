import fc from 'fast-check';
import { FormatError } from '../../src/formats/errors.js';

/** The FormatError that `decode` must throw. */
export function thrown(decode) {
  try {
    decode();
  } catch (error) {
    if (error instanceof FormatError) return error;
    throw error;
  }
  throw new Error('Expected a FormatError, but the input decoded.');
}

/** Copies of `original` with up to three bytes changed, dropped or added. */
export function mutated(original) {
  const edit = fc.tuple(fc.nat(original.length - 1), fc.nat(1), fc.array(fc.nat(255), { maxLength: 1 }));
  return fc.array(fc.noBias(edit), { minLength: 1, maxLength: 3 }).map((edits) => {
    const bytes = [...original];
    for (const [position, dropped, added] of edits) bytes.splice(position, dropped, ...added);
    return Uint8Array.from(bytes);
  });
}
