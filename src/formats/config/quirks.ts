/** How a broker reads its config. That goes by its JSON library, and by whether its classes know `dataVersion`. */
export type JsonReader =
  /** 4.x, with fastjson up to 1.2.69, and with 1.2.76. */
  | 'fastjson1-early'
  | 'fastjson1.2.76'
  /** 5.x, with fastjson 1.2.69, and with 1.2.83. */
  | 'fastjson1.2.69'
  | 'fastjson1'
  /** fastjson2 2.0.43, 2.0.59 and 2.0.63. */
  | 'fastjson2.0.43'
  | 'fastjson2'
  | 'fastjson2.0.63';

/** A rejected file makes the broker fall back on its `.bak`. One that it reads as empty does not. */
export type Outcome = 'read' | 'empty' | 'rejected';

export type Outcomes = Record<JsonReader, Outcome>;

/** Something in a file that a broker rejects, takes for an empty table, or reads as another value than is written. */
export interface ConfigQuirk {
  /** A sentence, with line and column. */
  cause: string;
  /** In bytes from the start of the file. */
  position: number;
  /** What this quirk alone does. Of several, `rejected` prevails over `empty`, and that over `read`. */
  outcomes: Outcomes;
}

/** A reader with a number in its name does as its nearest relative, but for the `exceptions`. */
export function outcomes(
  early: Outcome,
  fastjson1: Outcome,
  fastjson2: Outcome,
  exceptions?: Partial<Outcomes>,
): Outcomes {
  return {
    ...{ 'fastjson1-early': early, fastjson1, fastjson2 },
    ...{
      'fastjson1.2.76': early,
      'fastjson1.2.69': fastjson1,
      'fastjson2.0.43': fastjson2,
      'fastjson2.0.63': fastjson2,
    },
    ...exceptions,
  };
}

export const ALL_READ = outcomes('read', 'read', 'read');
export const ALL_EMPTY = outcomes('empty', 'empty', 'empty');
export const ALL_REJECT = outcomes('rejected', 'rejected', 'rejected');
export const FASTJSON1_REJECTS = outcomes('rejected', 'rejected', 'read');
export const FASTJSON2_REJECTS = outcomes('read', 'read', 'rejected');
export const FIRST_FASTJSON2_REJECTS = outcomes('read', 'read', 'read', { 'fastjson2.0.43': 'rejected' });
export const OLDER_FASTJSON2_REJECTS = outcomes('read', 'read', 'rejected', { 'fastjson2.0.63': 'read' });

export const READERS = Object.keys(ALL_READ) as readonly JsonReader[];
