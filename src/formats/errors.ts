import type { ErrorCode, FormatErrorCode } from './error-codes.js';

/** The base of every error that mqstore throws on purpose. `code` is stable across releases; `message` is not. */
export class MqstoreError extends Error {
  override name = 'MqstoreError';

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** Bytes that do not hold what the decoder was asked to read. */
export class FormatError extends MqstoreError {
  override name = 'FormatError';
  declare readonly code: FormatErrorCode;

  constructor(
    code: FormatErrorCode,
    message: string,
    /** Where the fault lies, in bytes from the start of the decoder's input. */
    readonly position: number,
    options?: ErrorOptions,
  ) {
    super(code, message, options);
  }
}

export function badOption(message: string, options?: ErrorOptions): MqstoreError {
  return new MqstoreError('bad-option', message, options);
}

/** The result of `decode`, or undefined if the bytes are not what it reads. */
export function ifWellFormed<T>(decode: () => T): T | undefined {
  try {
    return decode();
  } catch (error) {
    if (error instanceof FormatError) return undefined;
    throw error;
  }
}
