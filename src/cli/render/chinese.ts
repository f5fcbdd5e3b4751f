// Detail lines are English. For those that a decision rests on, these say the gist from the data.

import type { StartEffect } from '../../broker/report.js';
import type { RepairStep } from '../../plan/part.js';
import { number, size } from '../../text/wording.js';

const PRECISIONS = { exact: '', 'at-least': '至少', 'at-most': '最多', about: '约' };
const FATES = {
  cut: '毁掉',
  skipped: '跳过',
  unserved: '不再提供',
  shifted: '位点错位',
  stuck: '卡住',
  repeated: '重复投递',
};
const PARTS = {
  log: 'CommitLog',
  disk: '磁盘',
  queues: '队列',
  delay: '延迟消息',
  timers: '定时消息',
  transactions: '事务消息',
  consumers: '消费者',
};

export function amountInChinese({ messages, precision }: Pick<StartEffect, 'messages' | 'precision'>): string {
  return `${PRECISIONS[precision]} ${number(messages)} 条`;
}

export function effectInChinese(effect: StartEffect): string {
  return `${PARTS[effect.part]}：${FATES[effect.fate]}${effect.messages > 0 ? amountInChinese(effect) : ''}`;
}

export function stepInChinese(step: RepairStep): string {
  const move = ({ from, to }: { from: bigint | null; to: bigint }) =>
    `${from === null ? '设为' : `从 ${number(from)} 改为`} ${number(to)}`;
  const range = ({ physicalOffset, length }: { physicalOffset: bigint; length: number }) =>
    ` CommitLog 偏移量 ${physicalOffset} 处的 ${size(length)}`;
  switch (step.kind) {
    case 'set-cursor':
      return `把延迟级别 ${step.level} 的投递位点${move(step)}`;
    case 'set-offset':
      return `把消费组 ${step.group} 在 ${step.topic}/${step.queueId} 上的位点${move(step)}`;
    case 'set-transaction-cursor':
      return `把事务回查的位点${move(step)}`;
    case 'rebuild-queue':
    case 'rebuild-batch-queue':
    case 'rebuild-light-queue':
      return `重建队列 ${step.topic}/${step.queueId}`;
    case 'restore-log':
      return `恢复${range(step)}`;
    case 'fill-log':
      return `用占位记录填补${range(step)}`;
    case 'cut-log':
    case 'cut-fork':
      return `截掉${range(step)}`;
    case 'rebuild-timers':
      return '重建定时消息的文件';
    case 'append':
      return `补投延迟级别 ${step.level} 的 ${number(step.messages)} 条消息`;
    case 'write-config':
    case 'write-checkpoint':
    case 'write-database':
      return `重写 ${step.file}`;
    case 'rebuild-index':
    case 'rebuild-entry-index':
      return `重建索引 ${step.file}`;
    case 'quarantine':
    case 'drop-queue-ext':
      return `把 ${step.file} 移入隔离区`;
    case 'resize-file':
      return `调整 ${step.file} 的大小`;
    case 'export':
      return `导出将被放弃的 ${number(step.messages)} 条消息的残留内容`;
    case 'finish-repair':
      return `完成被中断的修复 ${step.id}`;
    case 'clear-repair':
      return `搁置被中断的修复 ${step.id}`;
  }
}
