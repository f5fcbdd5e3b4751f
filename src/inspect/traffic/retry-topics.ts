import { DEAD_LETTER_PREFIX, groupsNamedBy, RETRY_PREFIX } from '../../analysis/config/names.js';
import type { StoreConfig } from '../../store/config-files.js';
import type { StoreLayout } from '../../store/layout.js';

export interface RetryOwner {
  group: string;
  /** The topic that the name of a POP retry topic holds. */
  popTopic?: string;
  isDeadLetter: boolean;
}

/** Tells whose retries or dead letters a topic holds. */
export class RetryTopics {
  readonly groups: ReadonlySet<string>;
  private readonly topics: ReadonlySet<string>;

  constructor({ queues }: StoreLayout, config: StoreConfig) {
    this.topics = new Set([
      ...[...queues.values()].map(({ topic }) => topic),
      ...(config.topics?.loaded?.topics.keys() ?? []),
    ]);
    this.groups = new Set(config.groups?.loaded?.groups.keys() ?? groupsNamedBy(this.topics));
  }

  /** Only a push consumer's retries have the property RETRY_TOPIC. */
  ownerOf(topic: string, hasRetryTopic: boolean): RetryOwner | undefined {
    if (topic.startsWith(DEAD_LETTER_PREFIX)) {
      return { group: topic.slice(DEAD_LETTER_PREFIX.length), isDeadLetter: true };
    }
    if (!topic.startsWith(RETRY_PREFIX)) return undefined;
    const name = topic.slice(RETRY_PREFIX.length);
    const joint = name.includes('+') ? name.indexOf('+') : hasRetryTopic ? undefined : this.findUnderscore(name);
    if (joint === undefined) return { group: name, isDeadLetter: false };
    return { group: name.slice(0, joint), popTopic: name.slice(joint + 1), isDeadLetter: false };
  }

  /** POP's older retry topics join group and topic with an underscore, which either name may hold too. */
  private findUnderscore(name: string): number | undefined {
    const joints = [...name.matchAll(/_/g)].map(({ index }) => index);
    const isGroup = (joint: number) => this.groups.has(name.slice(0, joint));
    const isTopic = (joint: number) => this.topics.has(name.slice(joint + 1));
    const certain = joints.find((joint) => isGroup(joint) && isTopic(joint));
    return certain ?? (this.groups.has(name) ? undefined : (joints.findLast(isGroup) ?? joints.find(isTopic)));
  }
}
