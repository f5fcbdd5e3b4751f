import type { HelpConfiguration } from 'commander';
import { say, type Said } from '../formats/voice.js';
import { widthOf } from './terminal.js';

/** What follows the options in a command's help. */
export function helpOf(text: Said, examples: string): string {
  return `\n${text}\n\n${say('Examples:', '示例：')}${examples}`;
}

const TITLES: Record<string, string> = {
  'Usage:': '用法：',
  'Arguments:': '参数：',
  'Options:': '选项：',
  'Commands:': '命令：',
};

export const HELP_STYLE: HelpConfiguration = {
  styleTitle: (title) => say(title, TITLES[title] ?? title),
  displayWidth: widthOf,
};

export const SHOW_HELP = say('display help for command', '显示命令的帮助');
