import type { Rule } from '../rule.js';

/** Warnings that healthy brokers log. They are known so that they do not bury the lines that are not. */
export const NOISE_RULES: readonly Rule[] = [
  {
    kind: 'start-up-notice',
    fragments: [
      'Load default discard message hook service',
      'Load default transaction message hook service',
      'Load default HA Service',
      'No resource file with name [META-INF/service',
      'Failed to find a usable hardware address',
      'Unknown channel option',
    ],
    verdict: 'harmless',
    meaning: 'A starting broker says which defaults it uses.',
  },
  {
    kind: 'shutdown-notice',
    fragments: [
      'has shutdown, so getMessage is forbidden',
      'has shutdown, so getPhyQueueData is forbidden',
      'has shutdown, so appendToPhyQueue is forbidden',
      'interrupted, possibly by shutdown',
      'interrupted, this may caused by shutdown',
      'Event loop shut down?',
      'unregisterBroker Exception',
    ],
    verdict: 'harmless',
    meaning: 'A thread was still at work as the broker stopped.',
  },
  {
    kind: 'index-file-full',
    fragments: ['is full, trying to create another one'],
    verdict: 'harmless',
    meaning: 'An index file filled up, and the broker began the next.',
  },
  {
    kind: 'file-creation-time',
    fragments: ['create mappedFile spent time'],
    verdict: 'harmless',
    meaning: 'Creating a log file took over 10 ms. The broker creates them ahead of need.',
  },
  {
    kind: 'no-new-transactions',
    fragments: [
      'No new message. GetMessageStatus=',
      'is NO_NEW_MSG, pullResult=',
      'Offset illegal. GetMessageStatus=OFFSET_OVERFLOW_ONE',
    ],
    verdict: 'harmless',
    meaning: 'The transaction checker had read all there was.',
  },
  {
    kind: 'transaction-rolled-back',
    fragments: ['end transaction in sending message, rollback the message'],
    verdict: 'harmless',
    meaning: 'A producer rolled its own transaction back.',
  },
];
