import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import tseslint from 'typescript-eslint';

/** Each layer may import only the layers before it. docs/architecture.md says what each is for. */
const LAYERS =
  'formats store text releases survey broker findings plan subjects verify inspect repair resend cli'.split(' ');

const layerRules = LAYERS.map((layer, index) => {
  const patterns = LAYERS.slice(index + 1).map((later) => ({
    regex: `^(\\.\\./)+${later}/`,
    message: `src/${layer} must not depend on src/${later}.`,
  }));
  if (layer === 'formats')
    patterns.push({ regex: '^node:(?!(zlib|buffer)$)', message: 'Formats touch no files and no clock.' });
  if (layer !== 'resend')
    patterns.push({ regex: '^node:(net|tls|https?2?|dgram|dns)\\b', message: 'Only src/resend uses the network.' });
  return { files: [`src/${layer}/**`], rules: { 'no-restricted-imports': ['error', { patterns }] } };
});

/** The audit checks the planners, so it may take their types and none of their reasoning. */
const auditRule = {
  files: ['src/repair/audit/**'],
  rules: {
    '@typescript-eslint/no-restricted-imports': [
      'error',
      {
        patterns: [
          {
            regex:
              '^\\.\\./(?!\\.\\./)|/(broker|subjects|verify)/|/survey/(?!config/names|queues/audit|transaction-records)',
            allowTypeImports: true,
            message: 'The audit shares decoders and names with the planners, and no reasoning.',
          },
        ],
      },
    ],
  },
};

/** Only the store layer and the code of a layout itself may ask which one a store has. */
const layoutRule = {
  files: ['src/**/*.ts'],
  ignores: [
    'src/{formats,store}/**',
    'src/subjects/{dledger,queue-database}/**',
    'src/survey/{survey,survey-store,log/entries}.ts',
    'src/broker/recover-dledger.ts',
    'src/subjects/settings/places.ts',
  ],
  rules: {
    'no-restricted-properties': [
      'error',
      ...['dledger', 'queueDatabase', 'doubleWrite', 'queueKind', 'batchFileSize', 'batchTopics'].map((property) => ({
        property,
        message: 'Ask logKind, the storage of a queue, store/dispatch.ts or whyNot.',
      })),
    ],
  },
};

/** AssemblyScript: its own compiler checks its types, and its 64-bit literals are exact. */
const KERNEL = 'src/**/kernel/**';

const WRITING_CALLS =
  '/^(write|append|rename|unlink|rm|mkdir|copyFile|cp|f?truncate|[fl]?chown|[fl]?chmod|[fl]?utimes|symlink)(File|dir)?(Sync)?$/';

export default defineConfig(
  { ignores: ['dist/', 'release/'] },
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    languageOptions: {
      globals: Object.fromEntries(
        ['process', 'console', 'Buffer', 'URL', 'performance'].map((name) => [name, 'readonly']),
      ),
    },
  },
  {
    files: ['src/**/*.ts'],
    ignores: [KERNEL],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      'no-console': 'error',
      // Typed arrays are indexed within bounds that the compiler cannot follow.
      '@typescript-eslint/no-non-null-assertion': 'off',
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
    },
  },
  layoutRule,
  {
    files: ['src/inspect/traffic/page/browser/**/*.ts'],
    rules: {
      'no-restricted-properties': [
        'error',
        ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({
          property,
          message: 'Names stay text: use textContent.',
        })),
      ],
    },
  },
  { files: [KERNEL], rules: { 'no-loss-of-precision': 'off' } },
  {
    files: ['bin/*.js'],
    languageOptions: { sourceType: 'commonjs', globals: { __dirname: 'readonly' } },
    rules: { '@typescript-eslint/no-require-imports': 'off' },
  },
  layerRules,
  auditRule,
  {
    files: ['src/**/*.ts'],
    // `traffic --html` and `compare --digest` write one file, which output-file.ts keeps out of the store.
    ignores: ['src/repair/**', 'src/cli/output-file.ts', 'src/resend/progress-file.ts'],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector: `MemberExpression[object.name='fs'][property.name=${WRITING_CALLS}], ImportSpecifier[imported.name=${WRITING_CALLS}]`,
          message: 'Only src/repair writes to disk.',
        },
      ],
    },
  },
);
