// How sentences are worded for their reader. A program that imports the library gets English, and the names of options.

declare const SAID: unique symbol;

/** Text that exists in every language. Only `say` makes it, so the type checker finds a missing translation. */
export type Said = string & { readonly [SAID]: true };

export const LANGUAGES = ['en', 'zh'] as const;

/** The command line sets this before the other modules load, since their constants hold sentences. */
export const voice: { language: (typeof LANGUAGES)[number]; namesFlags: boolean } = {
  language: 'en',
  namesFlags: false,
};

export function say(english: string, chinese: string): Said {
  return (voice.language === 'zh' ? chinese : english) as Said;
}

/** One after the other, without those that do not apply. */
export function sentences(...parts: readonly (Said | false | undefined)[]): Said {
  return parts.filter(Boolean).join(say(' ', '')) as Said;
}

/** The flags whose option in the library is not the same name in camel case. */
const OPTIONS: Record<string, string> = { '--log-dir': 'logDirs', '--queue': 'queueId', '--tz': 'timeZone' };

/** What an error calls a setting: the flag on the command line, and the option in the library. */
export function option(flag: `--${string}`, name = OPTIONS[flag]): string {
  return voice.namesFlags
    ? flag
    : `\`${name ?? flag.slice(2).replace(/-(.)/g, (_, letter: string) => letter.toUpperCase())}\``;
}
