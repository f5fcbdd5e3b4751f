// What a release does, looked up in the table.

import { type Said, say, sentences } from '../formats/voice.js';
import { KEYS_SINCE } from './settings.js';
import { describeSpans, rank, spanBetween, type ReleaseSpan } from './spans.js';
import { BEHAVIOURS, type Behaviours } from './table.js';

/** Releases that behave alike in every way that the table knows of. */
export interface Era extends Behaviours {
  span: ReleaseSpan;
}

const byRelease = new Map<string, Behaviours>();

function eraOf(span: ReleaseSpan): Era {
  if (!byRelease.has(span.from)) {
    const names = Object.keys(BEHAVIOURS) as (keyof Behaviours)[];
    const entries = names.map((name) => [name, behavioursOf(name, span.from)[0]]);
    byRelease.set(span.from, Object.fromEntries(entries) as Behaviours);
  }
  return { ...byRelease.get(span.from)!, span };
}

/** The era that holds just this release. */
export function eraOfRelease(version: string): Era {
  return eraOf({ from: version, before: version.replace(/\d+$/, (patch) => String(Number(patch) + 1)) });
}

/** Every era from the newest of these releases on, in order. */
export function erasSince(...releases: string[]): Era[] {
  const oldest = releases.reduce((a, b) => (rank(b) > rank(a) ? b : a), '4.0.0');
  const changes = new Set([...Object.values(BEHAVIOURS), KEYS_SINCE].flatMap((entries) => Object.keys(entries)));
  const starts = [oldest, ...[...changes].filter((since) => rank(since) > rank(oldest))];
  starts.sort((a, b) => rank(a) - rank(b));
  return starts.map((from, i) => eraOf({ from, before: starts[i + 1] ?? null }));
}

/** The behaviour of the given release, or of each in turn if we do not know which will run. */
export function behavioursOf<Name extends keyof Behaviours>(
  name: Name,
  version: string | undefined,
): Behaviours[Name][] {
  const entries = Object.entries<Behaviours[Name]>(BEHAVIOURS[name]);
  if (version === undefined) return entries.map(([, behaviour]) => behaviour);
  const limit = rank(version);
  return [entries.findLast(([since]) => rank(since) <= limit)![1]];
}

/** Sentences that say what the given release does, or what each does. `phrase` supplies what follows the subject. */
export function describeBehaviour<Name extends keyof Behaviours>(
  name: Name,
  version: string | undefined,
  phrase: (behaviour: Behaviours[Name]) => Said,
): Said {
  const phrases = behavioursOf(name, version).map(phrase);
  if (version !== undefined) return say(`RocketMQ ${version} ${phrases[0]!}.`, `RocketMQ ${version} ${phrases[0]!}。`);
  const eras = Object.keys(BEHAVIOURS[name])
    .map((since, i) => ({ since, text: phrases[i]! }))
    .filter(({ text }, i) => text !== phrases[i - 1]);
  if (eras.length === 1) return say(`The broker ${phrases[0]!}.`, `Broker ${phrases[0]!}。`);
  const spans = new Map<string, string[]>();
  eras.forEach(({ since, text }, i) => {
    const next = eras[i + 1]?.since;
    const span =
      next === undefined
        ? say(`since ${since}`, `${since} 及以后`)
        : i === 0
          ? say(`before ${next}`, `${next} 之前`)
          : say(spanBetween(since, next), `${describeSpans([{ from: since, before: next }])} `);
    spans.set(text, [...(spans.get(text) ?? []), span]);
  });
  return sentences(
    ...[...spans].map(([text, when]) =>
      say(`A broker ${when.join(' or ')} ${text}.`, `${when.join('或 ')}的 Broker ${text}。`),
    ),
  );
}
