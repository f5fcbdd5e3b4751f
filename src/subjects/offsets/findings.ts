import { defineFindings } from '../../findings/finding.js';
import { say } from '../../formats/voice.js';

export const { FINDINGS, finding } = defineFindings({
  'consumer-offset-beyond-queue': {
    severity: 'warning',
    meaning: say("A group's offset is above the end of its queue.", '某个消费组的位点超出了队列末尾。'),
    consequence: say('The group skips messages, or reads them again.', '该消费组会跳过消息，或重复消费。'),
    remedy: say(
      'Move it to the first message that the group cannot have read.',
      '把它移到该消费组不可能消费过的第一条消息。',
    ),
  },
  'consumer-offset-expired': {
    severity: 'info',
    meaning: say("A group's offset is below the start of its queue.", '某个消费组的位点在队列起点之前。'),
    consequence: say(
      'The messages in between expired unread. The group goes on from the oldest one left.',
      '中间的消息未被消费就过期了。该消费组会从现存最早的消息继续。',
    ),
    remedy: say('None is needed.', '无需处理。'),
  },
  'consumer-offsets-absent': {
    severity: 'info',
    meaning: say(
      'A group has connected to this broker, but has no offsets. If its retries show that it once had some, this is a warning.',
      '某个消费组连接过这个 Broker，却没有位点。如果重试消息表明它曾经有过，则为警告。',
    ),
    consequence: say(
      'It begins where its client chooses, by default at the end. A group that broadcasts needs none.',
      '它会从客户端配置的位置开始，默认是队列末尾。广播模式的消费组不需要位点。',
    ),
    remedy: say('If its offsets were lost, choose where it resumes.', '如果它的位点丢了，请选择继续消费的位置。'),
  },
});
