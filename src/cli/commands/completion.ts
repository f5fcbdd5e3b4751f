import { Argument, type Command, type Option } from 'commander';
import { posixWord } from '../../formats/safe-text.js';
import { say } from '../../formats/voice.js';
import { CATALOGUE } from '../../subjects/index.js';
import { helpOf } from '../help.js';

const HELP = helpOf(
  say(
    'To use it, put `source <(mqstore completion bash)` in ~/.bashrc,\nor `source <(mqstore completion zsh)` in ~/.zshrc, after compinit.',
    '用法：把 `source <(mqstore completion bash)` 写入 ~/.bashrc，\n或把 `source <(mqstore completion zsh)` 写入 ~/.zshrc 的 compinit 之后。',
  ),
  `
  mqstore completion bash`,
);

export function addCompletion(program: Command): void {
  program
    .command('completion')
    .description(
      say('print a script that completes commands and flags in a shell', '输出用于在 shell 中补全命令和参数的脚本'),
    )
    .addArgument(new Argument('<shell>', say('the shell', '所用的 shell')).choices(['bash', 'zsh']))
    .addHelpText('after', HELP)
    .action((shell: string) => void process.stdout.write((shell === 'bash' ? forBash : forZsh)(program)));
}

const optionsOf = (command: Command) => [
  ...command.createHelp().visibleOptions(command),
  ...(command.parent?.options.filter(({ required }) => required) ?? []),
];
const valuesOf = ({ argChoices, long }: Option) =>
  argChoices ?? (long === '--only' ? Object.keys(CATALOGUE) : undefined);
const wordsOf = (command: Command) => command.registeredArguments[0]?.argChoices ?? [];

/** Where it has no words to offer, bash completes file names. */
function forBash(program: Command): string {
  const arm = (pattern: string, words: readonly string[]) => `    ${pattern}) words='${words.join(' ')}' ;;\n`;
  const arms = [program, ...program.commands].flatMap((command) => {
    const name = command === program ? '' : command.name();
    const options = optionsOf(command);
    return [
      ...options.filter(({ required }) => required).map((each) => arm(`${name}/${each.long!}/*`, valuesOf(each) ?? [])),
      arm(
        `${name}/*/-*`,
        options.map(({ long }) => long!),
      ),
      arm(`${name}/*`, command === program ? program.commands.map((each) => each.name()) : wordsOf(command)),
    ];
  });
  return `_mqstore() {
  local word command= words= current=\${COMP_WORDS[COMP_CWORD]}
  for word in "\${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    case $word in ${program.commands.map((each) => each.name()).join('|')}) command=$word; break ;; esac
  done
  case $command/\${COMP_WORDS[COMP_CWORD-1]}/$current in
${arms.join('')}  esac
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}
complete -o default -F _mqstore mqstore
`;
}

function forZsh(program: Command): string {
  const oneOf = (values: readonly string[] = []) => (values.length > 0 ? `(${values.join(' ')})` : '_files');
  const specOf = (option: Option) =>
    `*${option.long!}[${option.description.replace(/[[\]:]/g, '\\$&')}]${option.required ? `: :${oneOf(valuesOf(option))}` : ''}`;
  const argumentsOf = (command: Command, ...rest: string[]) =>
    [...optionsOf(command).map(specOf), ...rest].map(posixWord).join(' ');
  const arms = program.commands.map(
    (each) => `      ${each.name()}) _arguments ${argumentsOf(each, `*: :${oneOf(wordsOf(each))}`)} ;;\n`,
  );
  return `#compdef mqstore
_mqstore() {
  local context state state_descr line commands=(${program.commands.map((each) => posixWord(`${each.name()}:${each.description()}`)).join(' ')})
  typeset -A opt_args
  _arguments -A '-*' ${argumentsOf(program, '1: :->command', '*:: :->rest')}
  case $state in
    command) _describe command commands ;;
    rest) case $words[1] in
${arms.join('')}    esac ;;
  esac
}
if [[ $funcstack[1] == _mqstore ]]; then _mqstore "$@"; else compdef _mqstore mqstore; fi
`;
}
