/**
 * The JSON library that a broker reads its config with: fastjson up to 1.2.69 (tested on 4.5.2 and 4.9.7),
 * fastjson 1.2.83 (5.1.4 and 5.3.3), and fastjson2 (5.5.0).
 */
export type JsonReader = 'fastjson1-early' | 'fastjson1' | 'fastjson2';

/** A rejected file makes the broker fall back on its `.bak`. One that it reads as empty does not. */
type Outcome = 'read' | 'empty' | 'rejected';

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

export const READERS: readonly JsonReader[] = ['fastjson1-early', 'fastjson1', 'fastjson2'];

export function outcomes(early: Outcome, fastjson1: Outcome, fastjson2: Outcome): Outcomes {
  return { 'fastjson1-early': early, fastjson1, fastjson2 };
}

export const ALL_READ = outcomes('read', 'read', 'read');
export const ALL_EMPTY = outcomes('empty', 'empty', 'empty');
export const ALL_REJECT = outcomes('rejected', 'rejected', 'rejected');
export const FASTJSON1_REJECTS = outcomes('rejected', 'rejected', 'read');
export const FASTJSON2_REJECTS = outcomes('read', 'read', 'rejected');
